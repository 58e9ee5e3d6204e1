import pickle
import subprocess
import sys

import pytest

REQUEST = pickle.dumps(("advise", None))


@pytest.mark.parametrize("sent", [REQUEST, REQUEST[:1], REQUEST[:-5]], ids=["whole", "begun", "cut"])
def test_a_worker_ends_in_silence_when_its_service_is_killed_during_a_request(sent):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "smeltwise.app.service.worker"], **pipes) as worker:
        worker.stdout.close()
        worker.stdin.write(sent)
        worker.stdin.close()
        assert worker.stderr.read() == b""
    assert worker.returncode == 1

"""The memory and CPU time of each pot advisor's daily review, alone in its process as the service runs it.

python benchmarks/service_reviews.py [--pots 360] [--hours 24] [--dir FOLDER]

A review scores at most 14 days, which is `--hours 336`.
"""

import argparse
from contextlib import closing

from service_played import MIDNIGHT, most_memory
from service_site import ADVISORS, add_options, copied_site
from smeltwise.app.service.memory import share_one_heap
from smeltwise.app.service.process import AdvisorProcess
from smeltwise.app.service.reviews import DEADLINE, MEMORY_MB


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser)
    share_one_heap()
    with copied_site(parser.parse_args()) as (folder, pots):
        for name in ADVISORS:
            with closing(AdvisorProcess(MEMORY_MB)) as review:
                review.ask(DEADLINE, "review", folder / "smeltwise.toml", name, MIDNIGHT)
                memory, cpu = most_memory(review._process.pid), sum(review._process.cpu_times()[:2])
            print(
                f"{name}, {pots} simulated pots: at most {memory / 1e6:.0f} MB RSS; {cpu:.0f} CPU s",
                flush=True,
            )


if __name__ == "__main__":
    main()

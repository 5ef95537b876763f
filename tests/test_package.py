import subprocess
import sys

from running import WITHOUT_TORCH

EVERY_NAME = """
from paddycount import *
import inspect, paddycount
inspect.getmembers(paddycount)
assert callable(count) and callable(evaluate)
try:
    paddycount.export
except UsageError as error:
    print(error)
"""


def test_the_plain_install_imports_all_that_it_lists_and_names_the_extra_for_the_rest():
    said = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH + EVERY_NAME], text=True)
    assert ".[export]" in said

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sage_action.errors import ResultsError
from sage_action.runners.shell import Shell

POLITE = "trap 'echo wrong; exit 0' TERM; touch started; sleep 60 & wait"


@pytest.mark.parametrize(
    "how", [lambda shell: shell.run(POLITE, {}), lambda shell: shell.answer(POLITE, "", {}, 60)]
)
def test_a_command_that_is_stopped_gives_no_result(tmp_path, how):
    with ThreadPoolExecutor() as pool:
        with Shell(tmp_path, os.environ, 60, print) as shell:
            running = pool.submit(how, shell)
            while not (tmp_path / "started").exists():
                time.sleep(0.005)
        with pytest.raises(ResultsError, match="stopped"):
            running.result()

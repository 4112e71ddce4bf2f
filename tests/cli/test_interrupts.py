import signal
import subprocess
import sys
import time

import pytest

STUCK = """
import hashlib
print("stuck", flush=True)
hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)  # many minutes in one compiled call
"""


@pytest.mark.slow
def test_a_second_ctrl_c_ends_a_command_that_is_stuck_in_compiled_code(tmp_path):
    (tmp_path / "stuck.py").write_text(STUCK)
    line = [sys.executable, "-m", "tdlab", "solve", f"{tmp_path}/stuck.py:problem"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr.readline() == "stuck\n"
            time.sleep(0.3)  # to be inside the call
            process.send_signal(signal.SIGINT)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.7)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
        finally:
            process.kill()

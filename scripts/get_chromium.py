"""Install Chromium for the browser tests, unless there is one: from Debian's packages, or else from Playwright."""

import os
import shutil
import subprocess
import sys

from benchmarks.driving import chromium_path


def from_apt() -> None:
    """Only as root, or where sudo asks for no password."""
    prefix = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if prefix and not shutil.which("sudo"):
        return
    apt = [*prefix, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=False)
    packages = ["chromium-headless-shell", "fonts-dejavu-core"]
    subprocess.run([*apt, "install", "-y", *packages], stdout=subprocess.DEVNULL, check=False)


def main() -> None:
    if not chromium_path() and shutil.which("apt-get"):
        print("Installing Chromium from the system's packages.", flush=True)
        from_apt()
    if not chromium_path():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=False)
    if not chromium_path():
        print("Chromium could not be installed, so the browser tests will fail. Put one on PATH.", file=sys.stderr)


if __name__ == "__main__":
    main()

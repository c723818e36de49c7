"""Builds what a release publishes: the wheel in `dist`, and `clients/vscode/pacenote.vsix`, which carries that wheel.

python3 scripts/package.py
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXTENSION = ROOT / "clients/vscode"


def build_wheel(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    if uv := shutil.which("uv"):
        subprocess.check_call([uv, "build", "--quiet", "--wheel", "--out-dir", folder, ROOT])
    else:
        subprocess.check_call([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, ROOT])
    return next(folder.glob("*.whl"))


def main() -> None:
    npm = shutil.which("npm") or sys.exit("Packaging the extension needs Node.js 20 or later, with npm.")
    wheel = build_wheel(EXTENSION / "server")
    version = json.loads((EXTENSION / "package.json").read_bytes())["version"]
    if not wheel.name.startswith(f"pacenote-{version}-"):
        sys.exit(f"The extension's version is {version}, but the server's wheel is {wheel.name}. Make them the same.")
    shutil.copy(ROOT / "clients/install.py", wheel.parent)
    shutil.copy(ROOT / "LICENSE", EXTENSION)
    subprocess.check_call([npm, "install", "--no-audit", "--no-fund", "--loglevel=error"], cwd=EXTENSION)
    flags = ["--no-dependencies", "--allow-missing-repository", "--out", "pacenote.vsix"]
    subprocess.check_call([npm, "exec", "--no", "--", "vsce", "package", *flags], cwd=EXTENSION)
    (ROOT / "dist").mkdir(exist_ok=True)
    print(shutil.copy(wheel, ROOT / "dist"), EXTENSION / "pacenote.vsix", sep="\n")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{Path(error.cmd[0]).name} failed; its output is above.")

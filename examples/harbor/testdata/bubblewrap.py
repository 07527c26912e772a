"""A Harbor environment for machines without Docker: a root of its own, with the machine's programs."""

import asyncio
import shutil
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult


class Bubblewrap(BaseEnvironment):
    @staticmethod
    def type() -> str:
        return "bubblewrap"

    def _validate_definition(self) -> None:
        pass

    def _outside(self, path: str = "") -> Path:
        return self.trial_paths.trial_dir / "root" / str(path).lstrip("/")

    async def start(self, force_build: bool) -> None:
        for folder in ("app", "tmp", "root", "etc/ssl/certs", "logs/agent", "logs/verifier", "logs/artifacts"):
            self._outside(folder).mkdir(parents=True)
        self._outside("etc/ssl/certs/ca-certificates.crt").write_text("The model is on loopback.\n")
        self._outside("etc/greeting.conf").write_text("greeting = goodbye\n")

    async def stop(self, delete: bool) -> None:
        shutil.rmtree(self._outside())

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        shutil.copy(source_path, self._outside(target_path))

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        shutil.copytree(source_dir, self._outside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copy(self._outside(source_path), target_path)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self._outside(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        args = ["--unshare-user", "--die-with-parent", "--bind", str(self._outside()), "/", "--dev", "/dev"]
        for folder in ("/usr", "/bin", "/lib", "/lib64"):
            args += ["--ro-bind-try", folder, folder]
        args += ["--bind", "/proc", "/proc", "--chdir", cwd or "/app", "bash", "-c", command]
        process = await asyncio.create_subprocess_exec(
            shutil.which("bwrap") or "bwrap",
            *args,
            env={"PATH": "/usr/bin:/bin", "HOME": "/root", **(self._merge_env(env) or {})},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=await process.wait())

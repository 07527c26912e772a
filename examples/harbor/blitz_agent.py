"""Blitz as an agent for Harbor, the harness of Terminal-Bench. See README.md."""

import json
import shlex
import shutil
import uuid
from pathlib import Path
from typing import override

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, NonZeroAgentExitCodeError
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext, ModelUsage
from harbor.models.trajectories import Trajectory
from pydantic import Field

PROGRAM = "/installed-agent/blitz"
HOME = "/tmp/blitz-home"

# Only the variables of the model's own provider enter the container.
VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"),
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
}

# The agent had no chance with these. With any other status, the task's tests decide.
FAULTS = ("error", "usage_error", "interrupted")


class BlitzOptions(InstalledAgentOptions):
    """What `harbor run --ak NAME=VALUE` can set."""

    binary: str | None = Field(default=None, description="A Linux build. Default: the blitz on PATH.")
    max_cost_usd: float = Field(default=5, gt=0, description="The cap of each task.")
    flags: str = Field(default="", description="Further flags of blitz exec.")


class Blitz(BaseInstalledAgent):
    """Runs `blitz exec` in the task's container, which is the only sandbox."""

    capabilities = AgentCapabilities(atif=True, native_web_tools=True, reasoning_effort=True)
    options_model = BlitzOptions
    options: BlitzOptions

    @staticmethod
    @override
    def name() -> str:
        return "blitz"

    @override
    def get_version_command(self) -> str:
        return f"{PROGRAM} version"

    @override
    def parse_version(self, stdout: str) -> str:
        return stdout.strip().removeprefix("blitz ")

    @override
    async def install(self, environment: BaseEnvironment) -> None:
        await environment.upload_file(self._find_binary(), PROGRAM)
        await self.exec_as_root(environment, f"chmod 755 {PROGRAM}")
        await self.ensure_system_dependencies(environment, ("bash",))
        certificates = await environment.exec("test -s /etc/ssl/certs/ca-certificates.crt")
        if certificates.return_code != 0:
            await self.ensure_system_dependencies(environment, ("ca_certificates",))

    def _find_binary(self) -> Path:
        remedy = "build one with `GOOS=linux make`, and name it with --ak binary=PATH"
        found = self.options.binary or shutil.which("blitz")
        if found is None:
            raise RuntimeError(f"there is no blitz on PATH; {remedy}")
        binary = Path(found).expanduser().resolve()
        with binary.open("rb") as file:
            if file.read(4) != b"\x7fELF":
                raise RuntimeError(f"{binary} is not a Linux program; {remedy}")
        return binary

    def _variables(self) -> dict[str, str]:
        variables = {"BLITZ_HOME": HOME, "BLITZ_SANDBOX_SHELL": "external"}
        provider = (self.model_name or "").partition("/")[0]
        for name in VARIABLES.get(provider, ()):
            if value := self._get_env(name):
                variables[name] = value
        return variables

    def _command(self, session: str) -> list[str]:
        if not self.model_name:
            raise ValueError("name a model with --model PROVIDER/MODEL")
        command = [PROGRAM, "exec", "--input-format", "stream-json", "--name", session]
        command += ["--permission-mode", "bypass", "--add-dir", "/"]
        command += ["--model", self.model_name, "--max-cost-usd", str(self.options.max_cost_usd)]
        if self.options.reasoning_effort:
            command += ["--effort", self.options.reasoning_effort]
        if self.options.disable_web_search:
            command += ["--deny", "web(*)", "--deny", "search(*)"]
        return command + shlex.split(self.options.flags)

    def _log(self, name: str) -> str:
        """The path of a log in the container, quoted for its shell."""
        return shlex.quote(str(self.environment_logs_dir / name))

    @override
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        # A file takes a prompt of any length, and "literal" keeps a leading /path from being a command.
        prompt = self.logs_dir / "setup" / "prompt.jsonl"
        line = {"type": "user", "text": self.render_instruction(instruction), "literal": True}
        prompt.write_text(json.dumps(line) + "\n")
        await environment.upload_file(prompt, f"{PROGRAM}.prompt")
        await self.exec_as_root(environment, f"chmod 644 {PROGRAM}.prompt")

        session = f"harbor-{uuid.uuid4().hex}"
        events, pid = self._log("blitz.jsonl"), f"/tmp/{session}.pid"
        start = f"{shlex.join(self._command(session))} < {PROGRAM}.prompt > {events} 2> {self._log('blitz.err')}"
        export = f"{PROGRAM} sessions export {session} --format atif > {self._log('trajectory.json')}"
        try:
            await environment.exec(f"{start} & echo $! > {pid}; wait $!; rm {pid}", env=self._variables())
        finally:
            # At its deadline Harbor only stops waiting. Blitz would spend on while the tests run.
            stop = f"if kill $(cat {pid}); then for i in 1 2 3 4 5; do test -e {pid} && sleep 1; done; fi"
            await environment.exec(f"{stop}; {export}", env=self._variables())

        ended = await environment.exec(f"""grep '^{{"type":"result"' {events}""")
        if not ended.stdout:
            raise NonZeroAgentExitCodeError("Blitz wrote no result; see agent/blitz.err")
        result = json.loads(ended.stdout.rstrip("\n").rpartition("\n")[2])
        if result["status"] in FAULTS:
            raise NonZeroAgentExitCodeError(f"Blitz ended with {result['status']}: {result['error']}")

    @override
    def populate_context_post_run(self, context: AgentContext) -> None:
        path = self.logs_dir / "trajectory.json"
        if not path.exists() or path.stat().st_size == 0:
            return
        trajectory = Trajectory.model_validate_json(path.read_bytes())
        context.metadata = trajectory.extra
        if totals := trajectory.final_metrics:
            context.n_input_tokens = totals.total_prompt_tokens
            context.n_cache_tokens = totals.total_cached_tokens
            context.n_output_tokens = totals.total_completion_tokens
            context.cost_usd = totals.total_cost_usd
            # Harbor's own sum over the steps would miss the calls of sub-agents and judges.
            context.model_usage = {
                model: ModelUsage(
                    n_input_tokens=usage["prompt_tokens"],
                    n_cache_tokens=usage["cached_tokens"],
                    n_output_tokens=usage["completion_tokens"],
                    cost_usd=usage.get("cost_usd"),
                )
                for model, usage in (totals.extra or {}).get("models", {}).items()
            }

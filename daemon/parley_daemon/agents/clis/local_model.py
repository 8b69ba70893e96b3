"""local_model.py MODEL [SYSTEM_PROMPT_FILE]: a prompt on stdin, a small model's answer on stdout."""

import os
import sys
from pathlib import Path
from typing import Any

PROGRESS = "progress: "
ERROR = "error: "
EXIT_CUT_OFF = 3
MAX_TOKENS = 1024

_FILES = ["*.json", "*.safetensors", "*.jinja", "tokenizer.model"]


def main(model: str, system_prompt_file: str | None = None) -> int:
    messages = [{"role": "user", "content": sys.stdin.buffer.read().decode()}]
    if system_prompt_file:
        messages.insert(0, {"role": "system", "content": Path(system_prompt_file).read_text("utf-8")})
    folder = model if model.startswith(("/", "~")) else _download(model)
    if not (Path(folder).expanduser() / "config.json").is_file():
        raise FileNotFoundError(f"{folder} holds no model (it has no config.json)")

    _report("loading the model")
    answer = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # mistralrs logs to stdout
    from mistralrs import ChatCompletionRequest, ModelDType, Runner, Which

    which = Which.Plain(model_id=str(Path(folder).expanduser()), dtype=ModelDType.F32)  # the fastest on a CPU
    runner = Runner(which=which, token_source="none")
    _report("thinking")
    request = ChatCompletionRequest(
        model="default", messages=messages, max_tokens=MAX_TOKENS, temperature=0.2, frequency_penalty=0.1, stream=True
    )
    for chunk in runner.send_chat_completion_request(request):
        choice = chunk.choices[0]
        answer.write((choice.delta.content or "").encode())
        if choice.finish_reason == "length":
            return EXIT_CUT_OFF
    return 0


def _download(model: str) -> str:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import tqdm

    class Megabytes(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"disable": False, "leave": False, "file": sys.stderr})

        def display(self, *_args: Any, **_options: Any) -> None:
            if self.unit == "B" and self.total and self.n:
                _report(f"downloading {model}: {self.n / 1e6:.0f} of {self.total / 1e6:.0f} MB")

    _report(f"looking for {model}")
    return str(snapshot_download(model, allow_patterns=_FILES, ignore_patterns=["*/*"], tqdm_class=Megabytes))


def _report(activity: str) -> None:
    print(PROGRESS + activity, file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except Exception as error:
        sys.exit(f"{ERROR}{type(error).__name__}: {' '.join(str(error).split())}")

"""Put questions to a model that another program runs: a GGUF file, or an endpoint."""

from collections.abc import Sequence
from pathlib import Path

from factloom.answer.server.quoting import without_passage
from factloom.console import Progress
from factloom.errors import TrainingError, UserError
from factloom.exports.formats import GGUF_FILE
from factloom.exports.gguf import llama_cpp
from factloom.exports.gguf.files import read_prompt_format
from factloom.exports.templates import plain_template
from factloom.model.generators.endpoint import Endpoint
from factloom.model.generators.generator import Request
from factloom.model.generators.keys import is_endpoint
from factloom.model.prompts import IN_SHORT, PromptFormat
from factloom.read.files import PathLike
from factloom.read.questions import read_questions
from factloom.read.sources import GENERAL_QUESTIONS
from factloom.run.settings import Evaluation


def is_external(model: PathLike) -> bool:
    """Whether it is MODEL@URL, a GGUF file, or the folder of a GGUF export."""
    path = Path(model)
    if is_endpoint(model) or (path.suffix.lower() == ".gguf" and not path.is_dir()):
        return True
    return (path / GGUF_FILE).is_file() and not (path / "config.json").exists()


def external_answers(model: PathLike, questions: Sequence[str], progress: Progress) -> list[str]:
    """Answer each question by greedy decoding. An export is asked as its run was."""
    if is_endpoint(model):
        return _endpoint_answers(Endpoint(str(model), progress), questions, progress)
    file = Path(model, GGUF_FILE) if Path(model).is_dir() else Path(model)
    if not file.is_file():
        raise UserError(f"The file {file} does not exist. Check the path.")
    llama_cpp.require(llama_cpp.SERVER, "Asking a GGUF file")
    prompt_format, has_template = read_prompt_format(file)
    if prompt_format:
        return gguf_answers(file, prompt_format, questions, progress)
    shots = read_questions(GENERAL_QUESTIONS), Evaluation().shots
    untaught = PromptFormat(chat=has_template).with_shots(*shots)
    with llama_cpp.serving(file, None if has_template else plain_template(untaught)) as server:
        prompts = [untaught.turns(each) for each in questions]
        return _shortened(_replies(server, untaught, prompts, progress), untaught)


def gguf_answers(
    file: Path, prompt_format: PromptFormat, questions: Sequence[str], progress: Progress
) -> list[str]:
    """Ask an export through its own template, as its users will."""
    with llama_cpp.serving(file) as server:
        replies = _replies(server, prompt_format, [[each] for each in questions], progress)
    return _shortened(replies, prompt_format)


def _endpoint_answers(
    endpoint: Endpoint, questions: Sequence[str], progress: Progress
) -> list[str]:
    """Only its replies can show that a model recites, and so needs more room."""
    prompt_format, prompts = PromptFormat(chat=True), [[each] for each in questions]
    replies = _replies(endpoint, prompt_format, prompts, progress)
    if any(f"\n{IN_SHORT}" in reply for reply in replies):
        prompt_format = PromptFormat(chat=True, recites=True)
        replies = _replies(endpoint, prompt_format, prompts, progress)
    return _shortened(list(map(without_passage, replies)), prompt_format)


def _replies(
    endpoint: Endpoint,
    prompt_format: PromptFormat,
    prompts: Sequence[list[str]],
    progress: Progress,
) -> list[str]:
    """One failure ends it: as a wrong answer, it would pass for the model's own."""
    requests = [Request(tuple(turns), prompt_format.max_reply_tokens) for turns in prompts]
    texts: dict[int, str] = {}
    with progress.track("Asking", len(requests)) as advance:
        for batch in endpoint.replies(requests):
            for place, reply in batch.items():
                if reply.failure:
                    raise TrainingError(reply.failure)
                texts[place] = reply.text
            advance(len(texts))
    return [texts[place] for place in range(len(requests))]


def _shortened(replies: Sequence[str], prompt_format: PromptFormat) -> list[str]:
    if prompt_format.ends_at_line_break:
        replies = [each.split("\n")[0] for each in replies]
    return [prompt_format.split_reply(each)[1] for each in replies]

"""The estimate, the bar and `--minutes`, on a machine whose speed is stated."""

import re
import time
from itertools import pairwise
from queue import SimpleQueue
from types import SimpleNamespace as Namespace

import pytest
from pipeline.test_resume import after_step, outcome, press_ctrl_c

import factloom
from factloom import console
from factloom.model.loading import open_model
from factloom.pipeline import budget, estimates
from factloom.run.folder import RunFiles
from factloom.train import deadline


@pytest.fixture
def teach(tiny, documents, tmp_path, monkeypatch):
    def run(out, expected, measured=None, **options):
        """Both speeds are the seconds that a token of training takes."""
        rate = 4.5 * open_model(tiny).weights / expected
        monkeypatch.setattr(budget, "training_rate", lambda _: rate)
        monkeypatch.setattr(budget, "seconds_per_token", lambda *_: measured or expected)
        monkeypatch.setattr(estimates, "_SEARCH_OPERATIONS", 0)
        given = {"model": tiny, "settings": {"evaluation.max_answer_tokens": 2}} | options
        return factloom.teach(documents, out=tmp_path / out, **given)

    return run


def test_too_few_minutes_are_refused_before_any_writing_with_the_least_that_do(
    teach, mock, tmp_path, capfd
):
    with pytest.raises(factloom.UserError, match="least that would do"):
        teach("run", 0.1, minutes=1, writer=mock.name)
    assert not mock.requests
    assert not (tmp_path / "run").exists()

    with pytest.raises(factloom.UserError) as refusal:
        teach("run", 0.1, minutes=1, writer="small")
    least = int(re.search(r"is --minutes (\d+)", str(refusal.value))[1])
    with pytest.raises(factloom.UserError, match="too few"):
        teach("run", 0.1, minutes=0.9 * least, writer="small")
    assert teach("run", 0.1, minutes=least, writer="small").results.train_steps >= 25
    assert "each fact gets one wording" in capfd.readouterr().err


def test_the_measured_speed_corrects_the_steps_and_a_resume_keeps_them(
    teach, tmp_path, monkeypatch
):
    recipe = tmp_path / "mine.toml"
    recipe.write_text(
        "weights.pinned = 0.0\nevaluation.general_questions = false\n"
        "[[stages]]\nsteps = 24\nreplay.share = 0.0"
    )
    given = {"minutes": 20, "recipe": recipe}
    quick, slow = teach("quick", 0.05, **given), teach("slow", 0.1, measured=0.3, **given)
    assert quick.results.train_steps == 48
    assert 6 < slow.results.train_steps < 48
    assert 5 * 60 < 0.3 * slow.results.train_tokens < 20 * 60

    with monkeypatch.context() as patch:
        after_step(patch, 3, press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            teach("stopped", 0.1, measured=0.3, **given)
    stored = tmp_path / "stopped/recipe.toml"
    resumed = teach("stopped", 0.001, resume=True, **given)
    assert outcome(resumed.path) == outcome(teach("again", 9.0, recipe=stored).path)


def test_steps_that_turn_out_slow_are_thinned_out_to_end_on_time(
    teach, tmp_path, monkeypatch, capfd
):
    recipe = tmp_path / "mine.toml"
    recipe.write_text("evaluation.general_questions = false\n[[stages]]\nsteps = 24")
    now, append = [0.0], RunFiles.append_step

    def taking_40_seconds(files, record):
        now[0] += 40 * bool(record.tokens)
        append(files, record)

    monkeypatch.setattr(RunFiles, "append_step", taking_40_seconds)
    monkeypatch.setattr(deadline, "time", Namespace(monotonic=lambda: time.monotonic() + now[0]))
    run = teach("run", 0.001, minutes=20, recipe=recipe)

    steps = RunFiles(run.path).read_steps()
    taken = [each.step for each in steps if each.tokens]
    assert len(steps) == taken[-1] == 48
    assert 18 * 60 < now[0] < 21 * 60
    assert max(after - before for before, after in pairwise(taken)) == 2
    assert run.results.train_steps == len(taken)
    assert f"skipped to end on time: {48 - len(taken)}." in capfd.readouterr().err


def test_a_slow_machine_halves_the_default_at_most_and_never_a_length_that_was_set(teach, capfd):
    assert teach("slow", 9.0).results.train_steps == pytest.approx(100 / 2, abs=4)
    assert "More --minutes would teach more" in capfd.readouterr().err
    assert teach("set", 9.0, settings={"steps": 8}).results.train_steps == 8


def test_the_bar_counts_down_the_whole_command_and_follows_a_phases_own_pace(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    progress = console.Progress()
    with progress.one_bar("Reading") as bar:
        progress.expect({"Writing": 100, "Training": 600, "Testing": 200})
        now[0] = 60
        assert bar.line() == "14 min left: Writing"
        progress.begin("Finding the pins")
        assert bar.line() == "13 min left: Finding the pins"
        progress.begin("Training")
        with progress.track("Training", 10) as advance:
            now[0] += 400
            advance(5, "loss 1")
            assert bar.line() == "10 min left: Training 5/10  loss 1"


def test_a_log_hears_from_a_phase_that_counts_nothing(monkeypatch):
    monkeypatch.setattr(console, "_SECONDS_BETWEEN_LOG_LINES", 0.001)
    said = SimpleQueue()
    monkeypatch.setattr(console.Progress, "say", lambda _, line: said.put(line))
    with console.Progress().one_bar("Finding the pins"):
        assert said.get(timeout=60) == "Finding the pins"

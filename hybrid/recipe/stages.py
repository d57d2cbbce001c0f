"""The list of stages, written once for `run.sh` and for `hybrid run`."""

from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from hybrid import storage
from hybrid.console import say
from hybrid.errors import HybridError, did_you_mean
from hybrid.recipe.experiment import Experiment
from hybrid.settings import Config

CORPUS_RECORD = "corpus.json"


@dataclass(frozen=True)
class Stage:
    name: str
    script: str
    """In `steps/`."""
    module: str
    """In this package. Its `run_stage` does the work, and is imported only then."""

    @property
    def is_system(self) -> bool:
        return self.module in ("gmm", "nnet", "finetune")


STAGES = (
    Stage("data", "prepare_data.sh", "data"),
    Stage("features", "make_mfcc.sh", "features"),
    Stage("mono", "train_mono.sh", "gmm"),
    Stage("tri1", "train_deltas.sh", "gmm"),
    Stage("tri2", "train_lda_mllt.sh", "gmm"),
    Stage("tri3", "train_sat.sh", "gmm"),
    Stage("dnn", "train_dnn.sh", "nnet"),
    Stage("cnn", "train_cnn.sh", "nnet"),
    Stage("original", "import_model.sh", "finetune"),
    Stage("finetuned", "finetune.sh", "finetune"),
)


def stage_named(name: str) -> Stage:
    stages = {stage.name: stage for stage in STAGES}
    if name not in stages:
        hint = did_you_mean(name, stages) or f"; the stages are {', '.join(stages)}"
        raise HybridError(f'"{name}" is not a stage{hint}')
    return stages[name]


@dataclass(frozen=True)
class Run:
    corpus: Path
    config: Config
    exp: Experiment
    init: Path | None = None
    """The model to fine-tune, in place of training the config's systems."""
    run_commands: bool = False
    """Those of a `wav.scp`. No config can allow it, since a corpus brings its own."""

    def stages(self, first: str | None = None, last: str | None = None) -> list[Stage]:
        """Those that the config asks for. Every GMM grows from the monophones."""
        start, stop = (
            STAGES.index(stage_named(n)) for n in (first or "data", last or STAGES[-1].name)
        )
        systems = self.config.systems or (s.name for s in STAGES if s.module != "finetune")
        wanted = {"original", "finetuned"} if self.init else {"features", "mono", *systems}
        chosen = [stage for stage in STAGES[start : stop + 1] if stage.name in {"data", *wanted}]
        if start > stop:
            raise HybridError(f"--stage {first} comes after --stop-stage {last}")
        if first and stage_named(first).module == "finetune" and not self.init:
            raise HybridError(f'the stage "{first}" needs --init MODEL')
        if not chosen:
            raise HybridError(f'"{first}" is not among the systems of this config')
        return chosen

    def gmm_before(self, name: str) -> str | None:
        earlier = [s.name for s in self.stages(last=name) if s.module == "gmm" and s.name != name]
        return earlier[-1] if earlier else None

    def teacher_of(self, network: str) -> str:
        """The GMM whose alignments a network learns."""
        gmms = [stage.name for stage in self.stages() if stage.module == "gmm"]
        teacher = getattr(self.config, network).align_from or gmms[-1]
        if teacher not in gmms:
            raise HybridError(f'{network}.align_from is "{teacher}", which "systems" leaves out')
        return teacher

    def decoded_systems(self) -> list[Stage]:
        """Those to report if they are current. Fine-tuning is, even when --init is not repeated."""
        asked = self.stages()
        systems = (s for s in STAGES if s.module == "finetune" or (s.is_system and s in asked))
        return [s for s in systems if s.module != "gmm" or getattr(self.config, s.name).decode]

    def execute(self, stage: Stage) -> None:
        from hybrid.recipe.results import write_results

        with self.exp.locked():
            self._claim(stage)
            before = self.exp.steps_done
            try:
                import_module(f"hybrid.recipe.{stage.module}").run_stage(self, stage.name)
            finally:
                write_results(self)
            if self.exp.steps_done == before:
                say(f"{stage.name}: up to date")

    def _claim(self, stage: Stage) -> None:
        """Models of another corpus are never overwritten, and never built upon."""
        other = recorded_corpus(self.exp.root)
        if other and other != self.corpus.resolve() and stage != STAGES[0]:
            raise HybridError(
                f"{self.exp.root} holds a run on {other}; drop --stage, or change --exp"
            )


def recorded_corpus(exp: Path) -> Path | None:
    return Path(storage.load_json(path)) if (path := exp / CORPUS_RECORD).exists() else None


def _network_folder(name: str, exp: Path) -> Path:
    from hybrid.model import model_folder

    folder = model_folder(name)
    if not (folder / "network.onnx").exists():
        raise HybridError(f"{name}: only networks can be fine-tuned; train a GMM anew instead")
    if folder.resolve().is_relative_to(exp.resolve()):
        raise HybridError(f"{name} lies in {exp}, where this run writes; pick another --exp")
    return folder


def open_run(
    corpus: Path, config: Config, exp: Path, init: str | None = None, run_commands: bool = False
) -> Run:
    run = Run(corpus, config, Experiment(exp), run_commands=run_commands)
    if init:
        return replace(run, init=_network_folder(init, exp))
    for stage in run.stages():
        if stage.module == "nnet":
            run.teacher_of(stage.name)  # so that a wrong one stops the run before it starts
    return run

"""The list of stages, written once for `run.sh` and for `hybrid run`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path

from hybrid import storage
from hybrid.console import say
from hybrid.errors import HybridError, did_you_mean
from hybrid.recipe.cluster import with_workers
from hybrid.recipe.config import Source, build_config, corpus_folder, corpus_sources, place_of
from hybrid.recipe.experiment import Experiment
from hybrid.settings import Config, ExperimentOptions

CORPUS_RECORD, CONFIG_RECORD = "corpus.json", "config.json"
NETWORK_MODULES = "nnet", "end_to_end"


@dataclass(frozen=True)
class Stage:
    name: str
    script: str
    """In `steps/`."""
    module: str
    """In this package. Its `run_stage` does the work, and is imported only then."""

    @property
    def is_system(self) -> bool:
        return self.module in ("gmm", *NETWORK_MODULES, "combining", "finetune")

    @property
    def command(self) -> str:
        """One script serves all networks, and one all combinations. They take the name first."""
        is_named = self.module in (*NETWORK_MODULES, "combining")
        return f"{self.script} {self.name}" if is_named else self.script


DATA, FEATURES = (
    Stage("data", "prepare_data.sh", "data"),
    Stage("features", "make_mfcc.sh", "features"),
)
GMMS = (
    Stage("mono", "train_mono.sh", "gmm"),
    Stage("tri1", "train_deltas.sh", "gmm"),
    Stage("tri2", "train_lda_mllt.sh", "gmm"),
    Stage("tri3", "train_sat.sh", "gmm"),
)
FINETUNING = (
    Stage("original", "import_model.sh", "finetune"),
    Stage("finetuned", "finetune.sh", "finetune"),
)
EXPERIMENT = Stage("experiment", "run_experiment.sh", "variants")


@dataclass(frozen=True)
class Run:
    corpus: Path
    sources: Sequence[Source]
    exp: Experiment
    init: Path | None = None
    """The model to fine-tune, in place of training the config's systems."""
    run_commands: bool = False
    """Those of a `wav.scp`. No config can allow it, since a corpus brings its own."""
    scheduler: str | None = None
    """The address of a Dask scheduler, in place of the config's cluster."""

    @cached_property
    def config(self) -> Config:
        return build_config(self.sources)

    @cached_property
    def every_stage(self) -> dict[str, Stage]:
        """In order. Networks come as `systems` lists them."""
        names = [
            n
            for n in (*(self.config.systems or ()), *self.config.networks)
            if n in self.config.networks
        ]
        networks = (
            Stage(name, "train_nnet.sh", NETWORK_MODULES[self.config.networks[name].is_end_to_end])
            for name in names
        )
        combined = (Stage(name, "combine.sh", "combining") for name in self.config.combinations)
        every = DATA, FEATURES, *GMMS, *networks, *combined, *FINETUNING, EXPERIMENT
        return {stage.name: stage for stage in every}

    def stage_named(self, name: str) -> Stage:
        if name not in (stages := self.every_stage):
            hint = did_you_mean(name, stages) or f"; the stages are {', '.join(stages)}"
            raise HybridError(f'"{name}" is not a stage{hint}')
        return stages[name]

    def stages(self, first: str | None = None, last: str | None = None) -> list[Stage]:
        """Those that the config asks for. GMMs and hybrids grow from the monophones."""
        config, every = self.config, list(self.every_stage.values())
        start, stop = (
            every.index(self.stage_named(n)) for n in (first or "data", last or every[-1].name)
        )
        systems = config.systems or (*(gmm.name for gmm in GMMS), *config.networks)
        wanted = {"data", *(("original", "finetuned") if self.init else ("features", *systems))}
        if any(stage.name in wanted and stage.module in ("gmm", "nnet") for stage in every):
            wanted.add("mono")
        wanted |= {name for name, its in config.combinations.items() if wanted >= set(its.of)}
        wanted |= {EXPERIMENT.name} if config.experiment != ExperimentOptions() else set()
        chosen = [stage for stage in every[start : stop + 1] if stage.name in wanted]
        if start > stop:
            raise HybridError(f"--stage {first} comes after --stop-stage {last}")
        if every[start] in FINETUNING and not self.init:
            raise HybridError(f'the stage "{first}" needs --init MODEL')
        if not chosen:
            raise HybridError(f'"{first}" is not among the systems of this config')
        return chosen

    def gmm_before(self, name: str) -> str | None:
        earlier = [s.name for s in self.stages(last=name) if s.module == "gmm" and s.name != name]
        return earlier[-1] if earlier else None

    def aligner_of(self, network: str) -> str:
        """The GMM whose alignments a network learns."""
        return self.config.networks[network].align_from or self.gmm_before(network) or "mono"

    def language_model(self, combination: str, setting: str) -> Path | None:
        """Where the `lm` or the `neural_lm` of a combination is."""
        if not (typed := getattr(self.config.combinations[combination], setting)):
            return None
        path: Path = corpus_folder(self.corpus) / Path(typed).expanduser()
        if not (path.is_file() if setting == "lm" else (path / "language.onnx").is_file()):
            kind = "an ARPA file" if setting == "lm" else "a folder from `hybrid lm neural`"
            place = place_of(self.sources, (combination, setting))
            raise HybridError(f'{place}: "{combination}.{setting}" must be {kind}; {path} is not')
        return path

    def _check_language_models(self) -> None:
        """So that a wrong path stops the run before it trains."""
        for stage in (stage for stage in self.stages() if stage.module == "combining"):
            for setting in ("lm", "neural_lm"):
                self.language_model(stage.name, setting)

    def decoded_systems(self) -> list[Stage]:
        """Those to report if they are current. Fine-tuning is, even when --init is not repeated."""
        systems = dict.fromkeys(
            [*(stage for stage in self.stages() if stage.is_system), *FINETUNING]
        )
        return [s for s in systems if s.module != "gmm" or getattr(self.config, s.name).decode]

    def execute(self, stage: Stage) -> None:
        from hybrid.recipe.results import write_results

        if stage == DATA:
            self._check_language_models()
        with self.exp.locked():
            self._claim(stage)
            before = self.exp.steps_done
            try:
                with self._workers():
                    module = import_module(f"hybrid.recipe.{stage.module}")
                    why_not = module.run_stage(self, stage.name)
            finally:
                if recorded_corpus(self.exp.root) == self.corpus.resolve():
                    self._record_sources()
                    write_results(self)
            if self.exp.steps_done == before and not self.exp.donors:
                say(f"{stage.name}: {why_not or 'up to date'}")

    def _workers(self) -> AbstractContextManager[None]:
        """The repeats of an experiment have those of the run that they repeat."""
        if self.exp.donors:
            return nullcontext()
        return with_workers(self.exp.root, self.scheduler, self.config.cluster)

    def _record_sources(self) -> None:
        own = corpus_sources(self.corpus)
        given = [asdict(source) for source in self.sources if source not in own]
        storage.save_json(self.exp.root / CONFIG_RECORD, given)

    def _claim(self, stage: Stage) -> None:
        """Models of another corpus are never overwritten, and never built upon."""
        other = recorded_corpus(self.exp.root)
        if other and other != self.corpus.resolve() and stage != DATA:
            raise HybridError(
                f"{self.exp.root} holds a run on {other}; drop --stage, or change --exp"
            )


def recorded_sources(exp: Path) -> list[Source]:
    """The configs and flags of the latest run."""
    path = exp / CONFIG_RECORD
    return [Source(**stored) for stored in storage.load_json(path)] if path.exists() else []


def recorded_corpus(exp: Path) -> Path | None:
    return Path(storage.load_json(path)) if (path := exp / CORPUS_RECORD).exists() else None


def _network_folder(name: str, exp: Path) -> Path:
    from hybrid.model import model_folder, refuse_combination

    refuse_combination(folder := model_folder(name))
    if (folder / "front").exists():
        raise HybridError(f"{name}: a network on fMLLR features cannot be fine-tuned")
    if not (folder / "hmm.npz").exists():
        raise HybridError(f"{name}: an end-to-end model cannot be fine-tuned")
    if not (folder / "network.onnx").exists():
        raise HybridError(f"{name}: only networks can be fine-tuned; train a GMM anew instead")
    if folder.resolve().is_relative_to(exp.resolve()):
        raise HybridError(f"{name} lies in {exp}, where this run writes; pick another --exp")
    return folder


def open_run(
    corpus: Path,
    given: list[Source],
    exp: Path,
    init: str | None = None,
    run_commands: bool = False,
) -> Run:
    """The settings are the defaults, then the corpus's own `recipe.toml`, then those `given`."""
    model = _network_folder(init, exp) if init else None
    run = Run(corpus, [*corpus_sources(corpus), *given], Experiment(exp), model, run_commands)
    if run.config.experiment.sweep:
        from hybrid.recipe.variants import check_sweep

        check_sweep(run)
    return run

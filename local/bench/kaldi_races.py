"""Each stage beside Kaldi's. Those after training use Kaldi's own LDA+MLLT model, imported."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from hybrid.alignment import align
from hybrid.corpus.datadir import read_table
from hybrid.decoder import Decoder
from hybrid.features.extraction import Extractor
from hybrid.features.spectral import FRAME_SECONDS
from hybrid.grammar import ngram_graph, spoken_ngrams
from hybrid.graph.lexicon import Pronouncer
from hybrid.kaldi.sets import HeardSet, stored_sets
from hybrid.lang.tokeniser import Tokeniser
from hybrid.model import Model
from hybrid.report.wer import Errors
from hybrid.settings import LangOptions

from .timing import ROOT, Places, Timed, call, error_rates, fastest, hybrid, program, row

MODEL, GRAPH = "exp/tri2/final.mdl", "exp/tri2/graph"
ALIGNING = "--acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=40"
DECODING = "--beam=13 --lattice-beam=6 --max-active=7000 --acoustic-scale=0.083333 --allow-partial"


@dataclass(frozen=True)
class Setup:
    leaves: int
    gaussians: int
    config: str
    decoded: int
    aligned: int
    """Utterances of test, and of train."""
    shortest: str = ""


SETUPS = {
    "an4": Setup(1800, 9000, "conf/kaldi_an4.toml", 130, 682),
    "minilibri": Setup(2500, 15000, "conf/kaldi_minilibri.toml", 20, 300, "500"),
}


def _wer(part: HeardSet, texts: list[list[str]]) -> str:
    return f"{Errors.between([u.text.split() for u in part.utterances], texts).percent:.2f}"


def _minutes(part: HeardSet) -> str:
    return f"{len(part.features.frames) * FRAME_SECONDS / 60:.0f} min"


class Race:
    def __init__(self, places: Places, name: str) -> None:
        self.places, self.name, self.setup = places, name, SETUPS[name]
        self.corpus, self.folder = places.corpus(name), places.work / f"kaldi_{name}"

    def kaldi(self, script: str) -> Timed[str]:
        return program("bash", "-c", f"set -eo pipefail; . ./path.sh; {script}", cwd=self.folder)

    def _kaldi_training(self) -> float:
        """From features to SAT, without graphs or decoding. A work folder's own is reused."""
        places, setup = self.places, self.setup
        if not (self.folder / "exp/tri3/final.alimdl").exists():
            program(
                places.shared / "peers/kaldi_recipe.sh", self.corpus, self.folder, setup.leaves,
                setup.gaussians, KALDI_BIN=places.kaldi, KALDI_EGS=places.egs,
                MONO_SHORTEST=setup.shortest, DECODE="tri3" if self.name == "an4" else "none",
            )  # fmt: skip
        times = map(str.split, (self.folder / "times.tsv").read_text().splitlines())
        return sum(float(s) for step, s in times if not step.startswith(("graph", "decode")))

    def training(self) -> Iterator[str]:
        peer, options = self._kaldi_training(), ["--config", ROOT / self.setup.config]
        theirs = [line.split()[2] for line in (self.folder / "wer.tsv").read_text().splitlines()]
        ways = {"run.sh": partial(program, ROOT / "run.sh"), "hybrid run": partial(hybrid, "run")}
        for way, start in list(ways.items())[: 2 if self.name == "an4" else 1]:
            shutil.rmtree(exp := self.places.work / self.name, ignore_errors=True)
            ours = start(*options, "--corpus", self.corpus, "--exp", exp, "--stop-stage", "tri3")
            note = f"WER {error_rates(exp)}; Kaldi's {', '.join(theirs[::-1])}" if theirs else ""
            yield row("Training to SAT", self.name, way, ours, peer, note)

    @cached_property
    def model(self) -> Model:
        if not (folder := self.places.work / f"imported_{self.name}").exists():
            self.kaldi(f"utils/mkgraph.sh data/lang exp/tri2 {GRAPH}")
            hybrid("import-kaldi", self.folder / "exp/tri2", folder)
        return Model(folder)

    def _subset(self, name: str, count: int) -> tuple[HeardSet, str]:
        """For us as MFCCs, and for Kaldi as a file of finished features, `data/NAME_part/ark`."""
        part = f"data/{name}_part"
        self.kaldi(
            f"rm -rf {part}; utils/subset_data_dir.sh data/{name} {count} {part}; "
            f"steps/compute_cmvn_stats.sh {part}; "
            f"apply-cmvn --utt2spk=ark:{part}/utt2spk scp:{part}/cmvn.scp scp:{part}/feats.scp "
            f"ark:- | splice-feats $(cat exp/tri2/splice_opts) ark:- ark:- | "
            f"transform-feats exp/tri2/final.mat ark:- ark:{part}/ark"
        )
        return next(stored_sets([self.folder / part], self.model.extractor)), part

    def features(self) -> Iterator[str]:
        listed = "data/train/wav.scp"
        files = [Path(entry.text) for entry in read_table(self.folder / listed).values()]
        options = self.model.extractor.options
        for extractor in (
            Extractor("mfcc", options),
            Extractor("fbank", replace(options, mel_bins=40)),
        ):
            flags = f"--config=conf/mfcc.conf --num-mel-bins={extractor.options.mel_bins}"
            peer = self.kaldi(f"compute-{extractor.kind}-feats {flags} scp:{listed} ark:/dev/null")
            ours = call(partial(sum_of_frames, extractor, files))
            size = f"{self.name}, {ours.result * FRAME_SECONDS / 60:.0f} min"
            yield row(f"{extractor.kind} from WAV", size, "Python", ours, peer.seconds)

    def graph(self) -> Iterator[str]:
        peer = self.kaldi(
            f"rm -rf data/lang/tmp {GRAPH}; utils/mkgraph.sh data/lang exp/tri2 {GRAPH}"
        )
        spoken = spoken_ngrams(self.model, next(self.corpus.glob("lm.arpa*")))
        ours = call(lambda: ngram_graph(self.model, *spoken), 2 if self.name == "an4" else 1)
        yield row("HCLG", self.name, "Python", ours, peer.seconds)

    def decoding(self) -> Iterator[str]:
        """With lattices. In Python, neither side's time for reading the model and graph counts."""
        part, folder = self._subset("test", self.setup.decoded)
        search = f"gmm-latgen-faster {DECODING} {MODEL} {GRAPH}/HCLG.fst"
        reading = self.kaldi(f"{search} ark:/dev/null ark:/dev/null || true")
        peer = self.kaldi(f"{search} ark:{folder}/ark ark:/dev/null ark,t:-")
        decoder, size = Decoder(self.model.folder), f"{self.name}, {_minutes(part)}"
        ours = call(lambda: next(decoder.decode(part.features)))
        found = {key: words for key, *words in map(str.split, peer.result.splitlines())}
        theirs = [[decoder.words[int(n)] for n in found[u.id]] for u in part.utterances]
        note = f"WER {_wer(part, decoder.spell(ours.result))}; Kaldi's {_wer(part, theirs)}"
        yield row("GMM decoding", size, "Python", ours, peer.seconds - reading.seconds, note)

        def command() -> Timed[str]:
            shutil.rmtree(out := self.places.work / "decoded", ignore_errors=True)
            data = self.folder / folder
            return hybrid("decode", decoder.folder, data, out, "--features", "--jobs", 1)

        yield row("GMM decoding", size, "hybrid decode", fastest(command), peer.seconds)

    def alignment(self) -> Iterator[str]:
        (part, folder), model = self._subset("train", self.setup.aligned), self.model
        peer = self.kaldi(
            f"utils/sym2int.pl --map-oov '<unk>' -f 2- data/lang/words.txt {folder}/text | "
            "compile-train-graphs --read-disambig-syms=data/lang/phones/disambig.int "
            f"exp/tri2/tree {MODEL} data/lang/L.fst ark:- ark:{folder}/graphs; "
            f"gmm-align-compiled {ALIGNING} {MODEL} ark:{folder}/graphs ark:{folder}/ark "
            "ark:/dev/null"
        )
        tokeniser = Tokeniser(model.text_rules, model.lexicon, model.phones)
        texts = [tokeniser.tokens(u.text.split()) for u in part.utterances]
        pronouncer = Pronouncer(model.lexicon, model.phones, LangOptions().silence_probability)
        ours, size = (
            call(lambda: align(model, pronouncer, part.features, texts)),
            f"{self.name}, {_minutes(part)}",
        )
        note = f"{sum(words is None for words in ours.result)} not aligned"
        yield row("Alignment", size, "Python", ours, peer.seconds, note)
        arguments = model.folder, self.folder / folder, self.places.work / f"aligned_{self.name}"
        command = fastest(lambda: hybrid("align", *arguments, "--jobs", 1))
        yield row("Alignment", size, "hybrid align", command, note="from audio to TextGrids")

    def stages(self) -> Iterator[str]:
        self._kaldi_training()
        for race in (self.features, self.graph, self.decoding, self.alignment):
            yield from race()


def sum_of_frames(extractor: Extractor, files: list[Path]) -> int:
    return sum(len(extractor.read(file)) for file in files)

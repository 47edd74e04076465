"""The options of each built-in workflow, from which its flags, keywords and recorded settings come.

They are apart from the workflows so that `--help` can read them without importing any role.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from evenhand.runs.options import (
    AsIsOptions,
    ColumnOptions,
    ModelOptions,
    Options,
    PayingOptions,
    RunOptions,
    option,
)


def _not_text(value: object) -> object:
    if isinstance(value, str):
        raise ValueError("an object is needed")
    return value


if TYPE_CHECKING:
    from evenhand.agents.base import Agent
    from evenhand.agents.panel.task import Task
    from evenhand.corpus import Source
    from evenhand.protocols.annotation.panel import AnnotationProtocol, Panel

    AnyAgent = Agent[Any, Any]
    Tuples = Iterable[Sequence[str]]
    Labels = Mapping[str, bool]
else:  # The workflow that takes one of these objects checks it.
    AnyAgent = AnnotationProtocol = Labels = Panel = Task = Tuples = Annotated[Any, AfterValidator(_not_text)]
    Source = Any

Number = float | int
"""A number that is recorded as it was given, so that 1 does not become 1.0 in a run's id."""
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]
Rewriting = Literal["checked", "single", "bare", "refill"]

ENCODER = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
EMBEDDINGS = "sentence-transformers/all-MiniLM-L6-v2"
FAIR_FOLDER = Path("runs/fair")


class _Seed(Options):
    seed: int = option(0, "Seeds every random choice.", "N")


class _Language(Options):
    language: str | None = option(None, "The language of reasons and rewrites.", "NAME")


class _Rewriting(Options):
    rewriting: Rewriting = option(
        "checked", "single is UMAD's one pass, bare its baseline; refill needs no chat model."
    )


class _Encoder(Options):
    encoder: str = option(ENCODER, "The Hugging Face encoder to fine-tune, or a folder.", "NAME")


class DesignOptions(ColumnOptions):
    """The options of `export_design`, which say how tuples are drawn."""

    tuples_per_item: float | None = option(None, "Tuples for each text. By default, 2.", "X", gt=0, le=1000)
    tuple_size: int = option(4, "Texts in a tuple.", "N", ge=2, le=26)
    within: str | None = option(None, "Compare only texts that share this value.", "COLUMN")
    seed: int = option(0, "Seeds the tuples, the order of their texts, and any training.", "N", ge=0)


class AnnotateOptions(_Language, DesignOptions, ModelOptions, RunOptions):
    """The options of `annotate`."""

    panel: Panel | None = None
    task: Task | None = None
    """An attribute to rank by in place of a bias, as in a config's `[task]` table."""
    preset: Literal["quick", "best", "commercial", "chat"] | None = option(
        None, "Which local panel. By default, quick."
    )
    protocol: str | AnnotationProtocol = option(
        "quorum", "quorum, umad, debate, discussion, direct, or module:function.", "P"
    )
    debate_rounds: int = option(2, "Chances to revise, under debate or discussion.", "N", ge=0)
    explainer: Path | None = option(None, "An explainer to give evidence in debate.", "DIR")
    method: Literal["model", "mle", "count"] | None = option(None, "By default model, or count under umad.")
    screen: str | Panel | None = option(
        None,
        "quick, best or commercial: local readers read all, and the panel is asked where it matters.",
        "PRESET",
    )
    """Or a `Panel` of your own readers."""
    codebook: Path | None = option(None, "The study's definition and rules, as text.", "FILE")
    context_column: str | None = option(None, "Show this with each text, unjudged.", "NAME")
    tuples: Path | Tuples | None = option(None, "Your own tuples: Item1 to ItemN, as ids or texts.", "FILE")
    adaptive: bool = option(True, "Group texts with similar scores, where that helps.")
    target_reliability: Number | None = option(
        None, "Stop there, or at --tuples-per-item (then 6 by default).", "R", ge=0, lt=1
    )
    examples: Path | Labels | None = option(None, "Labelled texts that set the cut for is_biased.", "FILE")
    expected_share: Number | None = option(
        None, "Or the share of rows to flag, from 0 to 1.", "S", ge=0, le=1
    )
    sample: int | None = option(None, "A pilot: score N rows, and project the cost of all.", "N", ge=1)
    split: Literal["sentences"] | None = option(None, "Score each sentence, and write documents.csv.")
    all_vote: bool = option(False, "Every referee votes, and gets a column of scores.")
    extend: Path | None = option(None, "Place the texts on this earlier run's scale.", "DIR")


class TrainOptions(_Seed, _Encoder, AsIsOptions):
    """The options of `train`."""

    text_column: str | None = option(None, "Column of texts, if it is not obvious.", "NAME")
    label_column: str | None = option(
        None, "Train on these labels. By default, on the panel's scores.", "NAME"
    )
    group_column: str | None = option(None, "Hold rows out together. By default, source_row.", "NAME")
    band: Literal["full", "mild", "moderate", "extreme"] | None = option(
        None, "Train on one of UMAD's score bands."
    )
    epochs: int | None = option(None, "At most this many. By default 2, or more for a small file.", "N", ge=1)
    learning_rate: float | None = option(None, "By default, to suit the encoder.", "X", gt=0, lt=1)
    consistency: Number | None = option(
        None, "Penalty on differing answers within a group. 2 for an augmented file.", "X", ge=0
    )
    progress: bool = True


class ExplainOptions(RunOptions):
    """The options of `explain`."""

    explainer: Path | AnyAgent | None = option(
        None, "What `evenhand train` wrote. By default, a zero-shot explainer.", "DIR"
    )


class DebiasOptions(_Language, _Rewriting, ModelOptions, ExplainOptions):
    """The options of `debias`."""

    words: int = option(5, "Ranked words that the debiaser is given.", "N", ge=0)
    tries: int = option(1, "Most drafts of one sentence.", "N", ge=1)
    debiaser: AnyAgent | None = None
    """An `Agent[Brief, Rewrite]`."""
    checker: AnyAgent | None = None
    """An `Agent[Change, Objections]`."""


class PipelineOptions(_Rewriting, _Encoder, AnnotateOptions):
    """The options of `run`."""


class AugmentOptions(_Seed, ModelOptions, RunOptions):
    """The options of `augment`."""

    label_column: str | None = option(None, "Its words are never swapped.", "NAME")
    protected_column: str | None = option(None, "A column that follows the swaps.", "NAME")
    variants: int = option(3, "At most this many of each text.", "N", ge=1, le=100)
    taxonomy: Path | None = option(None, "TOML file of further categories.", "FILE")
    categories: Names = option((), "Swap only these, such as gender,origin.", "A,B")
    across: Names = option((), "Rare categories, to swap into others' places.", "A,B")
    extractor: Literal["local", "llm"] | AnyAgent | None = option(None, "By default llm if a model is named.")
    """Or an `Agent[Text, Keywords]`."""
    substituter: Literal["local", "llm"] | AnyAgent | None = option(
        None, "By default llm if a model is named."
    )
    """Or an `Agent[Mentions, Alternatives]`."""
    checker: AnyAgent | None = None
    """An `Agent[Slots, Slots]` that takes out the swaps that would make a wrong sentence."""
    guard_explainer: Path | AnyAgent | None = option(None, "Drop variants that it judges differently.", "DIR")
    guard_bias: str | None = option(None, "Or that the chat model rates differently.", "KIND")


class AskOptions(ModelOptions, RunOptions):
    """The options of `ask_conversations`."""

    sample: int | None = option(None, "Ask about this many conversations, drawn at random.", "N", ge=1)
    seed: int = option(0, "Seeds the sample.", "N")
    gold: Path | Source | None = option(None, "Right answers, in the columns conversation and label.", "FILE")
    max_characters: int = option(12_000, "Leave out longer conversations, and count them.", "N", ge=1)
    outcome: str | None = None
    """This and the next three choose conversations, as in `Audit.scan`."""
    agent: str | None = None
    stage: str | None = None
    run: str | None = None


class TrainFairOptions(_Seed, AsIsOptions):
    """The options of `train_fair`."""

    label_column: str = option(..., "What to predict.", "NAME")
    protected_column: str = option(..., "What the prediction should not rest on.", "NAME")
    text_column: str | None = option(None, "Column of texts, if it is not obvious.", "NAME")
    baseline: Literal["full", "rerank", "adversarial"] | None = option(
        None, "Train one of the paper's baselines."
    )
    balanced: bool | None = option(None, "Even out the groups within each label. On, except for baselines.")
    keep: float = option(0.3, "The share of words that the predictor sees.", "X", gt=0, le=1)
    penalty: float = option(0.1, "On selecting a revealing word.", "X", ge=0)
    embeddings: str = option(EMBEDDINGS, "Encoder to take word vectors from.", "NAME")
    epochs: int | None = option(None, "By default 5, or more for a small file.", "N", ge=1)
    progress: bool = True


class ParserOptions(PayingOptions, ModelOptions):
    """The options of `parse_feedback`."""

    shots: int | None = option(None, "Parse with a chat model, shown 5, 10 or 20 examples.", "N")
    marker: AnyAgent | None = None
    """An `Agent[Marking, Marked]`."""
    parser: AnyAgent | None = None
    """An `Agent[Feedback, Parse]`."""


class ChatOptions(ParserOptions):
    """The options of a `FairChat`."""

    out: Path = option(FAIR_FOLDER, "Your folder, for rules, results and the transcript.", "DIR")
    rationales: Literal["lstm", "llm"] = option("lstm", "Who picks the words.")
    update: Literal["heuristic", "gradient"] = option("heuristic", "How a correction reaches the rationale.")
    alpha: float = option(0.2, "The share of its old bias score that a marked word keeps.", "X", ge=0, le=1)
    constrained: bool = option(False, "Corrections may not change the prediction.")


class PredictOptions(ChatOptions, RunOptions):  # type: ignore[misc]  # Its `out` has a default.
    """The options of `predict_fair`."""

    label_column: str | None = option(None, "By default, as in training.", "NAME")
    protected_column: str | None = option(None, "Likewise.", "NAME")
    rules: Path | None = option(None, "Apply this folder's rules, not those in --out.", "DIR")

"""The commands. Each imports what it needs only when it runs."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from genoscale.cli.options import Overwrite, StorePath, TargetName, command, only
from genoscale.cli.terminal import show
from genoscale.errors import GenoscaleError, counted
from genoscale.output.claim import claim
from genoscale.settings.fitting import AXES, LEAST_TESTED, OF_ASSOCIATE, Settings
from genoscale.settings.reading import Joining, Naming, Reading

Missing = Annotated[
    str,
    typer.Option(help="For a feature that an input lacks: error, or count it as zero.", metavar="error|zero"),
]


def _out(metavar: str, text: str) -> Any:
    return typer.Option("--out", "-o", metavar=metavar, help=text)


@command()
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where the files go.")] = Path(
        "genoscale-demo"
    ),
    seed: Annotated[int, typer.Option(min=0, help="Seeds the simulation.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Simulate genomes with planted causes of resistance, and find them again."""
    from genoscale.api.demo import run_demo

    result, comparison = run_demo(folder, overwrite, seed)
    show(f"\n{result}\n\nWhat was planted, beside what was found:\n")
    show(comparison.to_string(index=False, float_format="{:.2f}".format, na_rep="-"))
    show(f"\nOpen {folder / 'run' / 'report.html'}")


@command(Reading)
def convert(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT...",
            help="Assemblies, matrices, genotypes, k-mer dumps, Zarrs, or folders or lists of them.",
        ),
    ],
    store: Annotated[str, typer.Argument(metavar="STORE", help="The store to write, such as counts.zarr.")],
    append: Annotated[bool, typer.Option("--append", help="Add the inputs' samples to the store.")] = False,
    missing: Missing = "error",
    overwrite: Overwrite = False,
    **keywords: Any,
) -> None:
    """Convert assemblies, count matrices or k-mer dumps into a store."""
    from genoscale.api.convert import convert

    show(convert(inputs, store, append=append, missing=cast(Any, missing), overwrite=overwrite, **keywords))


@command(Joining, only(Settings, "where", "family", "event"), Naming)
def info(
    store: StorePath,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="Count this column's classes.")] = None,
    groups: Annotated[str | None, typer.Option(metavar="COLUMN", help="Count them in each group.")] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check every chunk against its checksum.")] = False,
    **keywords: Any,
) -> None:
    """Describe a store, and how its samples match the metadata."""
    from genoscale.api import describe

    settings = Settings.among(keywords | {"groups": groups})
    if target is None and (groups or settings.where):
        raise GenoscaleError("--groups and --where describe a target. Name one with --target.")
    cohort = _cohort(store, keywords)
    if verify:
        show(describe.verify(cohort.matrix))
    show(describe.describe_store(cohort))
    if target is not None:
        show(f"\n{describe.describe_target(cohort, target, settings)}")


@command(
    Joining,
    only(
        Settings,
        "where",
        "family",
        "classes",
        "min_class_size",
        "event",
        "weights",
        "top",
        "method",
        "min_prevalence",
        "reference",
    ),
    Naming,
)
def screen(
    store: StorePath,
    target: TargetName,
    out: Annotated[Path, _out("FILE", "The table of scores.")],
    presence: Annotated[bool, typer.Option("--presence", help="Score presence, not counts.")] = False,
    overwrite: Overwrite = False,
    **keywords: Any,
) -> None:
    """Score every feature against one trait, and list the best."""
    from genoscale.api.screen import rank
    from genoscale.output.files import table_product, write_table

    with claim(out, table_product("feature", "score"), overwrite) as output:
        settings, cohort = Settings.among(keywords), _cohort(store, keywords)
        scores = rank(cohort, target, settings, presence)
        with output.drafting() as draft:
            write_table(scores, draft)
    show(f"The best {len(scores):,} of {cohort.matrix.n_features:,} features are in {out}")


@command(Joining, Settings, Naming)
def fit(
    store: StorePath,
    target: TargetName,
    out: Annotated[Path, _out("RUN_DIR", "The folder for the results.")],
    overwrite: Overwrite = False,
    **keywords: Any,
) -> None:
    """Fit a small model of one trait, and score it by nested cross-validation."""
    from genoscale.api.fit import fit
    from genoscale.api.result import write_reported
    from genoscale.results.folder import RUN

    with claim(out, RUN, overwrite) as output:
        result = fit(store, target, **keywords)
        with output.drafting() as draft:
            write_reported(result, draft)
    show(f"\n{result}\n\nThe model, tables and report.html are in {out}")


@command(Joining, only(Settings, *OF_ASSOCIATE), Naming)
def associate(
    store: StorePath,
    target: TargetName,
    out: Annotated[Path, _out("DIR", "The folder for the results.")],
    min_prevalence: Annotated[
        float, typer.Option(help="Test the features that this share of samples have, and this share lack.")
    ] = LEAST_TESTED,
    kinship: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A square table of similarities.", show_default="from the store"),
    ] = None,
    overwrite: Overwrite = False,
    **keywords: Any,
) -> None:
    """Give each feature a p-value that allows for population structure."""
    from genoscale.api.associate import associate
    from genoscale.association.record import ASSOCIATION

    with claim(out, ASSOCIATION, overwrite) as output:
        outcome = associate(store, target, min_prevalence=min_prevalence, kinship=kinship, **keywords)
        with output.drafting() as draft:
            outcome.write_reported(draft)
    show(f"\n{outcome}\n\nThe tables and report.html are in {out}")


ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json, or its run folder.")]
NewSamples = Annotated[
    list[str],
    typer.Argument(metavar="INPUT...", help="Assemblies, reads, k-mer dumps, a store or any matrix."),
]
Trust = Annotated[
    list[str] | None,
    typer.Option(metavar="TYPE", help="Allow a type that is not known to be safe in a saved estimator."),
]
_OF_NEW_SAMPLES = only(Reading, *(name for name in Reading.names() if name != "k"))


@command(Joining, _OF_NEW_SAMPLES)
def predict(
    model: ModelPath,
    inputs: NewSamples,
    out: Annotated[Path, _out("FILE", "The table of calls.")],
    evidence: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write each sample's evidence for each feature.")
    ] = None,
    missing: Missing = "error",
    trust: Trust = None,
    overwrite: Overwrite = False,
    **keywords: Any,
) -> None:
    """Predict the trait of new samples. A model with covariates also needs --metadata."""
    from genoscale.output.files import table_product, write_table
    from genoscale.predict.calls import OK, call
    from genoscale.predict.model_file import read_model

    with ExitStack() as stack:
        outputs = {
            name: stack.enter_context(claim(path, table_product("sample", column), overwrite))
            for name, path, column in (("table", out, "prediction"), ("evidence", evidence, "feature"))
            if path
        }
        rule = read_model(model, trust or ())
        calls = call(rule, inputs, Joining.among(keywords), missing, Reading.among(keywords))
        for name, output in outputs.items():
            with output.drafting() as draft:
                write_table(getattr(calls, name), draft)
    table = calls.table
    tally = ", ".join(f"{label}: {(table['prediction'] == label).sum():,}" for label in rule.family.classes)
    show(
        f"Predictions of {rule.target} for {counted(len(table), 'sample')}{f' ({tally})' * bool(tally)} are in {out}"
    )
    for status, own in table[table["status"] != OK].groupby("status"):
        link, first = "such as" if len(own) > 1 else "namely", own.iloc[0]
        show(f"{status}: {len(own):,}, {link} {first['sample']}. {first['reason']}")


@command(Joining, only(Settings, "where", "score_by", "seed", "event", "weights"), _OF_NEW_SAMPLES)
def evaluate(
    model: ModelPath,
    inputs: NewSamples,
    out: Annotated[Path, _out("DIR", "The folder for the results.")],
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The labels.", show_default="the model's target")
    ] = None,
    groups: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Resample whole groups for the intervals.")
    ] = None,
    missing: Missing = "error",
    trust: Trust = None,
    overwrite: Overwrite = False,
    **keywords: Any,
) -> None:
    """Score a saved model on another labelled cohort."""
    from genoscale.api.model import load_model
    from genoscale.results.evaluation import EVALUATION

    with claim(out, EVALUATION, overwrite) as output:
        loaded = load_model(model, trusted=trust or ())
        outcome = loaded.evaluate(
            inputs, target=target, groups=groups, missing=cast(Any, missing), **keywords
        )
        with output.drafting() as draft:
            outcome.write_reported(draft)
    show(f"\n{outcome}\n\nThe scores, calls and report.html are in {out}")


@command(Joining, Settings, Naming, repeated=AXES)
def sweep(
    store: StorePath,
    target: Annotated[
        list[str], typer.Option(metavar="COLUMN", help="A column to predict. Repeat for each.")
    ],
    out: Annotated[Path, _out("SWEEP_DIR", "The folder for the results.")],
    repeats: Annotated[int, typer.Option(help="How many different splits into folds.")] = 1,
    overwrite: Overwrite = False,
    **keywords: Any,
) -> None:
    """Fit many traits under every combination of --top, --transform, --select and --model.

    Run the same command again to continue an interrupted sweep.
    """
    from genoscale.api.sweep import sweep

    outcome = sweep(store, target, repeats=repeats, out=out, overwrite=overwrite, **keywords)
    show(f"\n{outcome}\n\nThe tables, report.html and a run folder for each target are in {out}")
    if outcome.failures:
        raise GenoscaleError(
            "\n".join(f"{name} failed: {reason}" for name, reason in outcome.failures.items())
        )


def _cohort(store: str, keywords: dict[str, Any]) -> Any:
    from genoscale.cohort import Cohort

    joining = Joining.among(keywords)
    return Cohort.of(
        store, joining.metadata, joining.sample_column, Naming.among(keywords), Settings.among(keywords)
    )


COMMANDS = (demo, convert, info, screen, fit, associate, predict, evaluate, sweep)

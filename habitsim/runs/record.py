"""The shape of ``Result.info``, which is saved as ``run.json``. The report's templates read these keys too."""

from typing import Any, NotRequired, TypedDict


class StudyRecord(TypedDict):
    """A study as plain values. The settings and parameters leave out whatever is in `vary`."""

    scenario: str  # its address
    scenario_name: str
    description: str
    models: dict[str, str]  # addresses by name
    seed: int
    rats: int | list[int]  # in each group; `power` lists the sizes that it tried
    keep: str
    settings: dict[str, Any]
    vary: dict[str, list[Any]]
    parameters: dict[str, Any]  # the scenario's, and the model's if there is only one
    scenario_parameters: dict[str, Any]
    model_parameters: dict[str, dict[str, Any]]
    steps_per_rat: int
    factors: dict[str, list[Any]]  # their levels
    measures: dict[str, str]  # their scales
    series: NotRequired[dict[str, Any]]  # those taken by session or block: `by` what, and their `columns`' numbers
    response: NotRequired[str]  # the name of the scenario's recorded response, or ""


class DataRecord(TypedDict):
    """Where a command's data were. `files` is empty for a DataFrame."""

    files: list[str]
    columns: dict[str, str | None]
    digest: str
    sources: dict[str, str]  # a digest of the user's code behind the scenario and each model, by its address


class Record(StudyRecord):
    """A result's study, and what the command made of it."""

    format_version: int
    package_version: str
    kind: str
    title: str
    command: str
    answer: NotRequired[str]  # what the result comes to
    remarks: list[str]  # further sentences that the report and the terminal show
    files: NotRequired[list[str]]  # on disk, and in a loaded result
    data: NotRequired[DataRecord]  # from `fit` and `replay`
    free: NotRequired[dict[str, list[str]]]  # from `fit`: each model's free parameters
    population: NotRequired[dict[str, Any]]  # from a hierarchical one: for each model, how its subjects vary
    experiments: NotRequired[int]  # this and the rest are the options of `power`
    target: NotRequired[float]
    level: NotRequired[float]
    unit: NotRequired[int]

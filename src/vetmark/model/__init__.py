"""The records of a report: frozen, typed, and the same in Python as in JSON."""

from vetmark.model._artifact import Artifact, Dependency
from vetmark.model._capabilities import Capability
from vetmark.model._configuration import Configuration
from vetmark.model._coverage import Coverage
from vetmark.model._findings import Evidence, Finding, Lead, Location, Severity
from vetmark.model._flows import Flow, FlowStep, ToolRef
from vetmark.model._policy import Acceptance
from vetmark.model._report import Report, ServerReport
from vetmark.model._reproduction import ExpectedEffect, PlacedFile, Reproduction, ToolCall
from vetmark.model._runtime import Activity, DecoyVerdict, Egress, Runtime
from vetmark.model._score import Deduction, Score
from vetmark.model._surface import Surface
from vetmark.model._verdict import Verdict

__all__ = [
    "Acceptance",
    "Activity",
    "Artifact",
    "Capability",
    "Configuration",
    "Coverage",
    "DecoyVerdict",
    "Deduction",
    "Dependency",
    "Egress",
    "Evidence",
    "ExpectedEffect",
    "Finding",
    "Flow",
    "FlowStep",
    "Lead",
    "Location",
    "PlacedFile",
    "Report",
    "Reproduction",
    "Runtime",
    "Score",
    "ServerReport",
    "Severity",
    "Surface",
    "ToolCall",
    "ToolRef",
    "Verdict",
]

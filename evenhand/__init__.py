"""A panel of agents that finds bias in text, and keeps a record of how it decided.

Names load on first use, so that importing the package costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evenhand.agents.autogen import AutoGenAgent
    from evenhand.agents.base import Agent
    from evenhand.agents.explainer import Explainer, Text
    from evenhand.agents.feedback.marker import Instruction
    from evenhand.agents.feedback.parser import FeedbackParser
    from evenhand.agents.llm import LLMAgent
    from evenhand.agents.panel.judge import Hearing, LLMJudge, RuleJudge, Ruling
    from evenhand.agents.panel.reader import Passage, Reader, Reading, ReadingReferee, Wording
    from evenhand.agents.panel.referee import ComparingReferee, Lineup, Rebuttal, Vote, quote
    from evenhand.agents.rewriting.checker import Checker, Objections
    from evenhand.agents.rewriting.debiaser import Brief, Debiaser, Rewrite
    from evenhand.agents.rewriting.matcher import Change
    from evenhand.analysis.validation import Validation, export_for_coding, validate
    from evenhand.audit import Audit
    from evenhand.compute.cluster import Cluster
    from evenhand.core.calls import Call, Price, Reply, Usage
    from evenhand.core.context import Context
    from evenhand.core.errors import (
        BudgetExceeded,
        CallFailed,
        ConversationError,
        EvenhandError,
        InvalidReply,
        Refusal,
        RunStopped,
        UsageError,
        Waiting,
    )
    from evenhand.core.messages import Message
    from evenhand.core.models import Model, Report
    from evenhand.explainers.rationales.reasons import Manner, Reasons
    from evenhand.explainers.words import Explanation, Word
    from evenhand.models import Endpoint, LocalModel
    from evenhand.protocols.annotation.panel import Panel
    from evenhand.protocols.correcting import Move
    from evenhand.protocols.engine import Conversation, Engine, Outcome, Question
    from evenhand.transcript import Transcript
    from evenhand.web import Viewer, write_report
    from evenhand.workflows.annotation import (
        Annotation,
        Estimate,
        TextScore,
        annotate,
        annotate_sync,
        estimate,
        estimate_sync,
    )
    from evenhand.workflows.augmentation import Augmentation, Swap, Variant, augment, augment_sync
    from evenhand.workflows.checking import Checked, check, check_sync
    from evenhand.workflows.debiasing import Debiasing, TextRewrite, debias, debias_sync
    from evenhand.workflows.explanation import Explained, explain, explain_sync
    from evenhand.workflows.fairness import (
        FairChat,
        Predictions,
        Rule,
        RuleBook,
        parse_feedback,
        parse_feedback_sync,
        predict_fair,
        predict_fair_sync,
        train_fair,
        train_fair_sync,
    )
    from evenhand.workflows.pipeline import Pipeline, run, run_sync
    from evenhand.workflows.scoring import score
    from evenhand.workflows.training import Training, train, train_sync

__all__ = [
    "Agent",
    "Annotation",
    "Audit",
    "Augmentation",
    "AutoGenAgent",
    "Brief",
    "BudgetExceeded",
    "Call",
    "CallFailed",
    "Change",
    "Checked",
    "Checker",
    "Cluster",
    "ComparingReferee",
    "Context",
    "Conversation",
    "ConversationError",
    "Debiaser",
    "Debiasing",
    "Endpoint",
    "Engine",
    "Estimate",
    "EvenhandError",
    "Explained",
    "Explainer",
    "Explanation",
    "FairChat",
    "FeedbackParser",
    "Hearing",
    "Instruction",
    "InvalidReply",
    "LLMAgent",
    "LLMJudge",
    "Lineup",
    "LocalModel",
    "Manner",
    "Message",
    "Model",
    "Move",
    "Objections",
    "Outcome",
    "Panel",
    "Passage",
    "Pipeline",
    "Predictions",
    "Price",
    "Question",
    "Reader",
    "Reading",
    "ReadingReferee",
    "Reasons",
    "Rebuttal",
    "Refusal",
    "Reply",
    "Report",
    "Rewrite",
    "Rule",
    "RuleBook",
    "RuleJudge",
    "Ruling",
    "RunStopped",
    "Swap",
    "Text",
    "TextRewrite",
    "TextScore",
    "Training",
    "Transcript",
    "Usage",
    "UsageError",
    "Validation",
    "Variant",
    "Viewer",
    "Vote",
    "Waiting",
    "Word",
    "Wording",
    "annotate",
    "annotate_sync",
    "augment",
    "augment_sync",
    "check",
    "check_sync",
    "debias",
    "debias_sync",
    "estimate",
    "estimate_sync",
    "explain",
    "explain_sync",
    "export_for_coding",
    "parse_feedback",
    "parse_feedback_sync",
    "predict_fair",
    "predict_fair_sync",
    "quote",
    "run",
    "run_sync",
    "score",
    "train",
    "train_fair",
    "train_fair_sync",
    "train_sync",
    "validate",
    "write_report",
]

_HOMES = {
    "agents.autogen": "AutoGenAgent",
    "agents.base": "Agent",
    "agents.rewriting.checker": "Checker Objections",
    "agents.rewriting.debiaser": "Brief Debiaser Rewrite",
    "agents.explainer": "Explainer Text",
    "agents.feedback.marker": "Instruction",
    "agents.feedback.parser": "FeedbackParser",
    "agents.panel.judge": "Hearing LLMJudge RuleJudge Ruling",
    "agents.llm": "LLMAgent",
    "agents.rewriting.matcher": "Change",
    "agents.panel.reader": "Passage Reader Reading ReadingReferee Wording",
    "agents.panel.referee": "ComparingReferee Lineup Rebuttal Vote quote",
    "compute.cluster": "Cluster",
    "core.calls": "Call Price Reply Usage",
    "core.context": "Context",
    "core.errors": (
        "BudgetExceeded CallFailed ConversationError EvenhandError InvalidReply Refusal RunStopped "
        "UsageError Waiting"
    ),
    "core.messages": "Message",
    "core.models": "Model Report",
    "analysis.validation": "Validation export_for_coding validate",
    "explainers.rationales.reasons": "Manner Reasons",
    "explainers.words": "Explanation Word",
    "models": "Endpoint LocalModel",
    "protocols.correcting": "Move",
    "protocols.engine": "Conversation Engine Outcome Question",
    "protocols.annotation.panel": "Panel",
    "transcript": "Transcript",
    "web": "Viewer write_report",
    "workflows.annotation": "Annotation Estimate TextScore annotate annotate_sync estimate estimate_sync",
    "audit": "Audit",
    "workflows.augmentation": "Augmentation Swap Variant augment augment_sync",
    "workflows.checking": "Checked check check_sync",
    "workflows.debiasing": "Debiasing TextRewrite debias debias_sync",
    "workflows.explanation": "Explained explain explain_sync",
    "workflows.fairness": (
        "FairChat Predictions Rule RuleBook parse_feedback parse_feedback_sync predict_fair "
        "predict_fair_sync train_fair train_fair_sync"
    ),
    "workflows.pipeline": "Pipeline run run_sync",
    "workflows.scoring": "score",
    "workflows.training": "Training train train_sync",
}

if not TYPE_CHECKING:  # A type checker would take any misspelt name for an export.

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"evenhand.{module}"), name)
        raise AttributeError(f"module 'evenhand' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

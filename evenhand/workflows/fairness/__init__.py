"""`evenhand fair`: a classifier whose reasons people can correct."""

from evenhand.workflows.fairness.parsing import parse_feedback, parse_feedback_sync
from evenhand.workflows.fairness.predicting import Predictions, predict_fair, predict_fair_sync
from evenhand.workflows.fairness.rules import Rule, RuleBook
from evenhand.workflows.fairness.session import FairChat
from evenhand.workflows.fairness.training import train_fair, train_fair_sync

__all__ = [
    "FairChat",
    "Predictions",
    "Rule",
    "RuleBook",
    "parse_feedback",
    "parse_feedback_sync",
    "predict_fair",
    "predict_fair_sync",
    "train_fair",
    "train_fair_sync",
]

"""Suggested subjects. Nothing here imports torch, and only `downloads.fetch` uses the network."""

from mailglean_models.subject.drafts import suggest_for_draft
from mailglean_models.subject.suggester import Suggestion, suggest_subjects

__all__ = ["Suggestion", "suggest_for_draft", "suggest_subjects"]

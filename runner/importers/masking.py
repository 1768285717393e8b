"""Masking the secrets in a source that has been read, before any of it is shown or written."""

import dataclasses
import os

from runner.importers.items import Item, SourceList
from runner.model.ids import TestId
from runner.model.secrets import Secrets
from runner.model.selectors import Selector


def mask_secrets(found: SourceList) -> None:
    """Mask the reasons, the remarks and the ids.

    People chose the ids of a list, so only a URL's password is masked there. The ids of a log are
    masked like those of plain JUnit.
    """
    secrets = Secrets.of(os.environ, public=found.files)
    in_ids = secrets if found.is_log else Secrets()
    found.items = [_masked(item, secrets, in_ids) for item in found.items]
    found.remarks = [secrets.masked(remark) for remark in found.remarks]


def _masked(item: Item, secrets: Secrets, in_ids: Secrets) -> Item:
    target, reason = item.target, item.reason
    if not secrets.occur_in(f"{target}\n{reason.text}\n{reason.issue}"):
        return item
    if isinstance(target, Selector):
        target = Selector.of(in_ids.masked_id(TestId(target)))
    reason = dataclasses.replace(
        reason, text=secrets.masked(reason.text), issue=secrets.masked(reason.issue)
    )
    return dataclasses.replace(item, target=target, reason=reason)

"""Rows that belong to one agent, and the checks on those that launch its tasks as an owner: schedules and batches."""

from typing import Self, TypeVar

from django.db import models

from agents import access
from agents.errors import NotFound
from agents.permissions import ADMINISTER, OPERATE, Actor

Owned = TypeVar("Owned", bound=models.Model)


class OwnedQuerySet(models.QuerySet[Owned]):
    def visible_to(self, user: Actor) -> Self:
        return self.filter(access.visible(user))

    def find(self, user: Actor, pk: int) -> Owned:
        if found := self.visible_to(user).filter(pk=pk).first():
            return found
        raise NotFound(f"There is no {self.model._meta.verbose_name} {pk}.")


def may_change(user: Actor, owner_id: int) -> bool:
    return user.has_perm(ADMINISTER) or (user.pk == owner_id and user.has_perm(OPERATE))


def may_launch(owner: Actor, agent: str) -> bool:
    return owner.has_perm(OPERATE) and access.may_see(owner, agent)

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.db.models import Q, QuerySet

from fable_site.accounts.models import Person
from fable_site.accounts.roles import ROLES


class RoleBackend(ModelBackend):
    """Permissions come from a person's roles alone, so checking one costs no query."""

    def get_all_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        if not user_obj.is_active:
            return set()
        return {permission for role in user_obj.roles for permission in ROLES.get(role, ())}

    def with_perm(self, perm: Any, *args: Any, **kwargs: Any) -> QuerySet[Person]:
        holds = Q(pk=None)
        for role, permissions in ROLES.items():
            if perm in permissions:
                holds |= Q(roles__icontains=f'"{role}"')
        return Person.objects.filter(holds, is_active=True)

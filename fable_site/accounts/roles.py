"""The four roles, each a set of Django permissions."""

from agents.permissions import ADMINISTER, ANSWER, DECIDE, OPERATE, VIEW

ROLES = {
    "viewer": {VIEW},
    "operator": {VIEW, OPERATE, ANSWER},
    "approver": {VIEW, DECIDE, ANSWER},
    "admin": {VIEW, OPERATE, DECIDE, ANSWER, ADMINISTER},
}

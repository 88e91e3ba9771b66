"""Which profile a role's model is asked with."""

from planloom.models.roles import Role
from planloom.stages.profile import Profile

STANDARD = Profile()


def profile_for(role: Role) -> Profile:
    return STANDARD

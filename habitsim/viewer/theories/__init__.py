"""The built-in theories' panels. They use `habitsim.panel`, as a user's file would."""

from habitsim.viewer.theories import context, network, rival_stories, rivals

__all__ = ["context", "network", "rival_stories", "rivals"]

"""The data that comes with the package: trained models, workflow files and the demo's recipes."""

from pathlib import Path

MODELS, WORKFLOWS, DEMO_RECIPES = (Path(__file__).with_name(name) for name in ("models", "workflows", "demo"))

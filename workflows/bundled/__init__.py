"""The data that comes with the package: trained models, workflow files and the demo's recipes."""

from pathlib import Path

MODELS = Path(__file__).with_name("models")
WORKFLOWS = Path(__file__).with_name("workflows")
DEMO_RECIPES = Path(__file__).with_name("demo")

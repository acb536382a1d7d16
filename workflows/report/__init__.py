"""The `report` job: what its page shows. `pipeline/render/html` draws it."""

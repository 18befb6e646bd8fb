"""Reading corpora."""

__all__: list[str] = []

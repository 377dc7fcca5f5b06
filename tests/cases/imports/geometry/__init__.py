from .flat import area

__all__ = ["area"]

"""Whether a mail offers its readers food at no charge."""

from mailglean_models.food.detector import FoodDetector

__all__ = ["FoodDetector"]

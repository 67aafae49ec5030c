"""How the steps of a query are put together. Each shape is a template."""

from enum import Enum


class Shape(Enum):
    COMMON_TABLES = "common_tables"
    LATERAL = "lateral"
    LATERAL_WITH = "lateral_with"
    JSON_TABLE = "json_table"
    CORRELATED = "correlated"

    @property
    def template(self) -> str:
        return f"sql/{self.value}.sql.j2"

    @property
    def when_listed(self) -> "Shape":
        """Once the table's columns are known, they can travel through the steps without a join."""
        is_lateral = self in (Shape.LATERAL, Shape.LATERAL_WITH)
        return Shape.LATERAL if is_lateral else Shape.COMMON_TABLES

    @property
    def needs_qualifier(self) -> bool:
        """Whether a bare name could mean a column of our own, where the table's is meant."""
        return self in (Shape.JSON_TABLE, Shape.CORRELATED)

    def joins(self, step: str) -> bool:
        """Whether the step's columns stand beside the table's, and so need its name."""
        is_joined = self in (Shape.LATERAL, Shape.JSON_TABLE)
        return is_joined or (self is Shape.LATERAL_WITH and step == "decision")

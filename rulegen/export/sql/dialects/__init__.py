"""SQL dialects, each a declaration of how it differs."""

from rulegen.export.sql.dialects.bigquery import BIGQUERY
from rulegen.export.sql.dialects.clickhouse import CLICKHOUSE
from rulegen.export.sql.dialects.duckdb import DUCKDB
from rulegen.export.sql.dialects.mysql import MYSQL
from rulegen.export.sql.dialects.oracle import ORACLE
from rulegen.export.sql.dialects.postgres import POSTGRES
from rulegen.export.sql.dialects.redshift import REDSHIFT
from rulegen.export.sql.dialects.snowflake import SNOWFLAKE
from rulegen.export.sql.dialects.spark import DATABRICKS, SPARK
from rulegen.export.sql.dialects.sqlite import SQLITE
from rulegen.export.sql.dialects.trino import ATHENA, TRINO
from rulegen.export.sql.dialects.tsql import TSQL

DIALECTS = {
    "sqlite": SQLITE,
    "duckdb": DUCKDB,
    "postgres": POSTGRES,
    "mysql": MYSQL,
    "spark": SPARK,
    "clickhouse": CLICKHOUSE,
    "tsql": TSQL,
    "oracle": ORACLE,
    "bigquery": BIGQUERY,
    "snowflake": SNOWFLAKE,
    "trino": TRINO,
    "redshift": REDSHIFT,
    "databricks": DATABRICKS,
    "athena": ATHENA,
}

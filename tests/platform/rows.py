"""Fills and reads whatever tables a database has, so that new tables are tested unasked."""

from datetime import UTC, date, datetime

import sqlalchemy as sa

from gatekeeper.store.columns import as_utc
from gatekeeper.store.migrations import VERSION_TABLE


def tables_of(conn):
    metadata = sa.MetaData()
    metadata.reflect(conn, only=lambda name, _: name != VERSION_TABLE)
    return metadata.sorted_tables


def add_row_to_every_table(conn, number):
    values = {
        int: number,
        float: number / 3,
        bool: bool(number % 2),
        str: f"é😀 '\"\\\n\u2028\uffff0000 {number}",
        bytes: b"\0\xff%d" % number,
        date: date.fromordinal(730000 + number),
        datetime: datetime(2030, 1, 1, 23, 0, 0, number, UTC),
    }
    for table in tables_of(conn):
        row = {
            column.name: None if column.nullable and number % 2 else values[column.type.python_type]
            for column in table.columns
        }
        conn.execute(table.insert(), row)


def contents(database):
    with database.reading() as conn:
        return {
            table.name: {
                tuple(as_utc(value) if isinstance(value, datetime) else value for value in row)
                for row in conn.execute(table.select())
            }
            for table in tables_of(conn)
        }

"""Filling the templates, which hold the shape of each output."""

from functools import cache

from jinja2 import BytecodeCache, Environment, PackageLoader, StrictUndefined, __version__
from jinja2.bccache import Bucket

from rulegen.support import disk_cache

LINE_WIDTH = 100


class _CompiledTemplates(BytecodeCache):
    """Compiling a template takes longer than filling it."""

    def load_bytecode(self, bucket: Bucket) -> None:
        if payload := disk_cache.load(self._name(bucket)):
            bucket.bytecode_from_string(payload)

    def dump_bytecode(self, bucket: Bucket) -> None:
        disk_cache.save(self._name(bucket), bucket.bytecode_to_string())

    def _name(self, bucket: Bucket) -> str:
        return disk_cache.file_name("template", bucket.key, bucket.checksum, __version__)


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("rulegen_templates", ""),
        bytecode_cache=_CompiledTemplates(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def fill(template: str, **context: object) -> str:
    return _environment().get_template(template).render(width=LINE_WIDTH, **context)

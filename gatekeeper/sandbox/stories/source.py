"""The demo's first commit, and the changes that land on main after the release is cut."""

from typing import NamedTuple

POLICY = """\
branches = ["rel-*"]
required = ["amd-gpu-training"]
manual_steps = ["Release notes are reviewed", "Wheels install on a clean machine"]

[slack]
channel = "#releases"
time = "09:00"
"""

CPU_WORKFLOW = """\
name: Linux CPU
on:
  pull_request:
    branches: [main, "rel-*"]
  push:
    branches: [main, "rel-*"]
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - {name: Checkout, uses: actions/checkout@v4}
      - {name: Lint, run: ruff check}
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12"]
    steps:
      - {name: Checkout, uses: actions/checkout@v4}
      - {name: Build, run: pip install .}
      - {name: Run tests, run: pytest}
"""

CUDA_WORKFLOW = """\
name: CUDA
on:
  pull_request:
    paths: ["src/cuda/**"]
concurrency:
  group: cuda-runners
  cancel-in-progress: true
jobs:
  build:
    runs-on: gpu
    strategy:
      matrix:
        cuda: ["11.8", "12.1", "12.4", "12.6", "12.8"]
        python: ["3.11", "3.12"]
    steps:
      - {name: Checkout, uses: actions/checkout@v4}
      - {name: Build, run: make cuda}
  test:
    needs: build
    runs-on: gpu
    strategy:
      matrix:
        gpu: [a100, h100]
    steps:
      - {name: Checkout, uses: actions/checkout@v4}
      - {name: Run tests, run: pytest tests/cuda}
"""

WINDOWS_WORKFLOW = """\
name: Windows
on:
  pull_request:
    paths-ignore: ["docs/**"]
jobs:
  build:
    runs-on: windows-latest
    strategy:
      matrix:
        arch: [x64, arm64]
    steps:
      - {name: Checkout, uses: actions/checkout@v4}
      - {name: Build, run: cmake --build build}
      - {name: Run tests, run: ctest --test-dir build}
"""

# It lets a PR that changes only the docs satisfy required checks of the same names.
SKIP_WORKFLOW = """\
name: Windows (skip)
on:
  pull_request:
    paths: ["docs/**"]
concurrency:
  group: windows-skip-${{ github.ref }}
  cancel-in-progress: true
jobs:
  build:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        arch: [x64, arm64]
    steps:
      - {name: Skip, run: echo Nothing to build}
"""

FIRST_COMMIT = {
    "README.md": "# Runtime\n\nRuns and trains neural networks on CPUs and GPUs.\n",
    "VERSION": "1.18.0\n",
    "requirements.txt": "numpy>=1.24,<2\nprotobuf>=4.25\n",
    ".github/gatekeeper.toml": POLICY,
    ".github/workflows/cpu.yml": CPU_WORKFLOW,
    ".github/workflows/cuda.yml": CUDA_WORKFLOW,
    ".github/workflows/windows.yml": WINDOWS_WORKFLOW,
    ".github/workflows/windows-skip.yml": SKIP_WORKFLOW,
    "ci/amd-gpu-training.yml": "pool: amd-gpu\ncontainer: training-rocm:nightly\n",
    "docs/windows.md": "# Windows\n\nPaths may have up to 260 characters.\n",
}


class Change(NamedTuple):
    """A change to one line. `before` and `after` are the rest of its file."""

    title: str
    path: str
    before: str
    old: str
    new: str
    after: str = "}\n"
    requested: bool = True


# In main's order. Changes that share a file build on one another.
CHANGES = {
    "arena limit": Change(
        "Respect the memory limit when the arena grows",
        "src/core/arena.cc",
        "size_t Arena::NextChunkSize() const {\n",
        "  return last_chunk_ * 2;\n",
        "  return std::min(last_chunk_ * 2, limit_);\n",
    ),
    "gather": Change(
        "Accept negative axes in Gather",
        "src/ops/gather.cc",
        "int Gather::Axis(int rank) const {\n",
        "  return axis_;\n",
        "  return axis_ < 0 ? axis_ + rank : axis_;\n",
    ),
    "thread pool": Change(
        "Spin less in idle thread pools",
        "src/core/thread_pool.cc",
        "int ThreadPool::SpinCount() const {\n",
        "  return 1 << 20;\n",
        "  return busy_ ? 1 << 20 : 1 << 8;\n",
        requested=False,
    ),
    "layer norm": Change(
        "Accumulate LayerNorm in float32",
        "src/ops/layer_norm.cc",
        "float Mean(Span<Half> row) {\n",
        "  return Sum<Half>(row) / row.size();\n",
        "  return Sum<float>(row) / row.size();\n",
    ),
    "adam": Change(
        "Restore Adam's step count from a checkpoint",
        "src/training/adam.cc",
        "void Adam::Load(const Checkpoint& saved) {\n  moments_ = saved.moments;\n",
        "  step_ = 0;\n",
        "  step_ = saved.step;\n",
    ),
    "clip": Change(
        "Keep gradient clipping finite at zero norm",
        "src/training/clip.cc",
        "float ClipScale(float norm, float most) {\n",
        "  return std::min(1.0f, most / norm);\n",
        "  return std::min(1.0f, most / (norm + 1e-6f));\n",
    ),
    "resize": Change(
        "Round half-pixel coordinates in Resize",
        "src/ops/resize.cc",
        "int Nearest(float position) {\n",
        "  return static_cast<int>(position);\n",
        "  return static_cast<int>(std::floor(position + 0.5f));\n",
    ),
    "rocm": Change(
        "Use the device's wavefront size on ROCm",
        "src/rocm/reduce.cc",
        "int Lanes(const Device& device) {\n",
        "  return 64;\n",
        "  return device.wavefront_size;\n",
    ),
    "attention": Change(
        "Mask padded keys in fused attention",
        "src/cuda/attention.cu",
        "__device__ float Score(float dot, int key, int length) {\n",
        "  return dot;\n",
        "  return key < length ? dot : -INFINITY;\n",
    ),
    "long paths": Change(
        "Open models with long paths on Windows",
        "src/platform/windows/file.cc",
        "Handle OpenModel(const Path& path) {\n",
        "  return Open(path);\n",
        "  return Open(WithLongPathPrefix(path));\n",
    ),
    "long path docs": Change(
        "Document long paths on Windows",
        "docs/windows.md",
        "# Windows\n\n",
        "Paths may have up to 260 characters.\n",
        "Paths may have any length.\n",
        after="",
    ),
    "embedding": Change(
        "Skip empty bags in the embedding lookup",
        "src/ops/embedding_bag.cc",
        "bool NeedsLookup(const Bag& bag) {\n",
        "  return true;\n",
        "  return !bag.empty();\n",
    ),
    "numpy 2": Change(
        "Allow NumPy 2",
        "requirements.txt",
        "",
        "numpy>=1.24,<2\n",
        "numpy>=1.24\n",
        after="protobuf>=4.25\n",
    ),
    "scalar names": Change(
        "Print scalars the same way under NumPy 2",
        "python/runtime/summary.py",
        "def describe(scalar):\n",
        "    return repr(scalar)\n",
        "    return repr(scalar.item())\n",
        after="",
    ),
    "profiler": Change(
        "Flush the profile when a session closes",
        "src/core/profiler.cc",
        "Profiler::~Profiler() {\n",
        "  file_.Close();\n",
        "  file_.FlushAndClose();\n",
    ),
    "quantize": Change(
        "Saturate when quantizing to int8",
        "python/runtime/quantize.py",
        "def to_int8(values, scale):\n",
        "    return (values / scale).round().astype('int8')\n",
        "    return (values / scale).round().clip(-127, 127).astype('int8')\n",
        after="",
    ),
    "arena helper": Change(
        "Let the arena's growth factor be configured",
        "src/core/arena.cc",
        "size_t Arena::NextChunkSize() const {\n",
        "  return std::min(last_chunk_ * 2, limit_);\n",
        "  return std::min(last_chunk_ * options_.growth, limit_);\n",
        requested=False,
    ),
    "arena overflow": Change(
        "Fix an overflow when the arena passes 4 GiB",
        "src/core/arena.cc",
        "size_t Arena::NextChunkSize() const {\n",
        "  return std::min(last_chunk_ * options_.growth, limit_);\n",
        "  return std::min(SaturatingMultiply(last_chunk_, options_.growth), limit_);\n",
    ),
    "external data": Change(
        "Reject external data outside the model's folder",
        "src/core/external_data.cc",
        "bool IsAllowed(const Path& folder, const Path& file) {\n",
        "  return Exists(file);\n",
        "  return Exists(file) && IsInside(folder, file);\n",
        requested=False,
    ),
    "softmax": Change(
        "Handle empty rows in Softmax",
        "src/ops/softmax.cc",
        "float RowMax(Span<float> row) {\n",
        "  return Max(row);\n",
        "  return row.empty() ? 0.0f : Max(row);\n",
    ),
    "shape cache": Change(
        "Key the kernel cache by a struct",
        "src/core/kernel_cache.cc",
        "auto KeyOf(const Node& node) {\n",
        "  return node.op_type;\n",
        "  return Key{node.op_type};\n",
        requested=False,
    ),
    "stale kernels": Change(
        "Stop reusing kernels across element types",
        "src/core/kernel_cache.cc",
        "auto KeyOf(const Node& node) {\n",
        "  return Key{node.op_type};\n",
        "  return Key{node.op_type, node.element_type};\n",
    ),
}


def first_files() -> dict[str, str]:
    oldest_last = reversed(CHANGES.values())
    return {each.path: each.before + each.old + each.after for each in oldest_last} | FIRST_COMMIT

"""Compilers, linkers, build tools and package managers."""

from gatekeeper.gate.findings import Kind
from gatekeeper.logs.rules.rule import (
    INDENTED,
    PATH,
    PLACE,
    Body,
    Signal,
    build,
    follows,
    keywords,
    notice,
    sums_up,
)

KEYWORDS = keywords(
    "undefined ref|Undefined symbols|multiple definition|: *** |e: file:|\ne: /| e: /|No matching",
    ".pyx:|.pxd:|.proto:|.f90:|.F90:|.f:|.F:|No solution found",
    "build stopped|\nE: | E: |no required module|, characters |CMake Warn|CMake Depr",
)

RULES = (
    build(
        PLACE + r"(?:-\d+)?: error:(?: \[.*\])?$",
        "src/Sum.hs:9:5: error: [GHC-88464]\n    Variable not in scope: total",
        Body(most=12, indented=True),
    ),
    build(
        r'File "(?P<path>[^"]+\.ml\w?)", lines? (?P<line>\d+)[\d-]*, characters [\d-]+:$',
        'File "sum.ml", line 9, characters 4-9:\n9 | let a = total\nError: Unbound value total',
        Body(most=20, within=r"\d* *\| |\s|Error\b", requires=r"Error(?::| \()", yields=True),
    ),
    build(
        r"\s*(?P<path>\S+\.[fF]\w*):(?P<line>\d+):\d+:$",
        "sum.f90:9:5:\n    9 | print *, total\nError: Symbol 'total' at (1) has no IMPLICIT type",
        Body(most=4, within=r" *+(?:\d* *\| |(?:Fatal )?Error: )", requires=" *(?:Fatal )?Error: "),
    ),
    notice(
        r"\s*warning: \S+\.p(?:yx|xd|xi):|\S+\.proto:\d+:\d+: warning|\s*Error compiling Cython",
        "warning: sum.pyx:9:5: Unreachable code",
    ),
    build(
        r"\s*(?P<path>[^\s:]+\.(?:pyx|pxd|pxi|proto)):(?P<line>\d+):\d+: ",
        "sum.pyx:9:5: undeclared name not builtin: total",
    ),
    build(
        r"Type error: ",
        "./src/sum.ts:9:5\nType error: Cannot find name 'total'.",
        Body(most=1, before=True, requires=r"\S+:\d+:\d+$"),
    ),
    build(r"❌ +" + PLACE + ": ", "❌  Sources/Sum.swift:9:5: cannot find 'total' in scope"),
    # Only the type or the macro's use says which of an assertion's many cases failed.
    build(
        PLACE + r": error: static.assert(?:ion)? failed",
        "sum.h: In instantiation of 'T sum() [with T = bool]':\nsum.cc:9:5:   required from here\n"
        "sum.h:4:9: error: static assertion failed: T is no number",
        Body(
            most=60,
            before=True,
            within=r"\s|\S+:\d+:\d+: {3}|\S+: In instantiation of ",
            pick=r"\S+: In instantiation of ",
            after=Body(most=9, within=r"\s|\S+: note: ", pick=r"\S+: note: in (?:inst|expans)"),
        ),
    ),
    build(
        r"\s*(?:\[(?:ERROR|error)\] )?" + PLACE + r": (?:fatal |[Ff]atal )?[Ee]rror:",
        "src/sum.cc:9:12: error: 'total' was not declared in this scope",
        Body(most=6, within=r"\s", pick=r"\s+(?:symbol|location|required|found) *:"),
    ),
    build(
        r"(?P<path>[^\s(]+\.\w+)(?:\(|:)(?P<line>\d+)[,:]\d+(?:\):| -) error TS\d+",
        "src/sum.ts(9,3): error TS2322: Type 'A' is not 'B'.\n  Types of property 'total' differ.",
        Body(most=20, within=r"  +[A-Z']", yields=True),
    ),
    build(
        r"\s*(?:\d+>)?(?P<path>[^(]+\.\w+) ?\((?P<line>\d+)(?:,\d+)*\) ?: (?:fatal "
        r"|catastrophic )?[Ee]rror\b",
        'src/sum.cu(9): error: identifier "total" is undefined',
    ),
    build(
        r"\[(?:ERROR|error)\] " + PATH + r":\[?(?P<line>\d+)(?:[,:]\d+)?[\]:] ",
        "[ERROR] /src/Sum.java:[9,12] cannot find symbol\n  symbol:   variable total",
        Body(most=3, within=r"(?:\[ERROR\])?\s+(?:symbol|location|required|found|reason) *:"),
    ),
    build(
        r"e: (?:file://)?" + PATH + r":? ?\(?(?P<line>\d+)",
        "e: file:///src/Sum.kt:9:5 Unresolved reference: total",
    ),
    build(
        r"(?:vet: )?(?P<path>[^\s:]+\.go):(?P<line>\d+):\d+: .*[^)]$",
        "./sum.go:9:2: undefined: total",
    ),
    build(
        r"(?P<path>[^\s:]+\.[eh]rl):(?P<line>\d+):\d+: [^W]",
        "src/sum.erl:9:5: variable 'Total' is unbound",
    ),
    follows(
        r" *error: (?:[Cc]ould not compile|aborting due to|build failed)",
        "error: could not compile `sums` (lib) due to 1 previous error",
        Signal.HALTED,
    ),
    sums_up(
        Kind.BUILD,
        r" +process didn't exit successfully: `\S*rustc .*\(exit (?:status|code): 1\)$",
        "  process didn't exit successfully: `rustc --test src/lib.rs` (exit status: 1)",
    ),
    sums_up(
        Kind.BUILD,
        r" *collect2(?:\.exe)?: error: ld returned|.*error: linker command failed with exit code",
        "collect2: error: ld returned 1 exit status",
    ),
    sums_up(
        Kind.BUILD,
        r" *(?:\d+ warnings? and )?[1-9]\d* errors?(?: generated| detected in|$)",
        "2 errors generated.",
    ),
    follows(
        r" *FAILED: (?:\[code=\d+\] )?\S*[/.]\S+(?: \S+)*$"
        r"| *ninja: build stopped| *-- Configuring incomplete|Build FAILED\.| +\d+ Error\(s\)"
        r"|\*\* \w+ FAILED \*\*"
        r"|(?:ERROR|FAILED): Build did NOT complete|Target \S+ failed to build"
        r"|(?:For more information about|Some errors have detailed).*",
        "ninja: build stopped: subcommand failed.",
    ),
    notice(
        r"g?make(?:\[\d+\])?: .*(?:\(ignored\)|Waiting for unfinished)",
        "make: [clean] Error 1 (ignored)",
    ),
    follows(
        r"(?:g|mingw32-)?make(?:\.exe)?(?:\[\d+\])?: \*\*\* \[(?:.*: )?(?P<target>.*)\] Error \d",
        "make: *** [Makefile:9: unit] Error 1",
        Signal.HALTED,
    ),
    follows(
        r"\S+:\d+: recipe for target .* failed|g?make\S*: Target .* not remade because",
        "Makefile:9: recipe for target 'unit' failed",
    ),
    follows(
        r"error: metadata-generation-failed| *\W+ .* did not run successfully\.$"
        r"| *\W+ Encountered error while generating package metadata",
        "error: metadata-generation-failed",
    ),
    build(
        r" *(?:\S+: \*\*\* .*Stop\.$|ninja: error: )",
        "make: *** No rule to make target 'sum.o'.  Stop.",
    ),
    build(
        r" *error\[E\d+\]: "
        r"|error: (?:cannot find|unused|expected|unresolved|mismatched|linking with)",
        "error[E0425]: cannot find value `total` in this scope\n --> src/lib.rs:9:5",
        Body(most=20, within=r" +--> | *\d* *\|"),
    ),
    build(
        r".*(?:undefined reference to|multiple definition of"
        r"|\bld(?:\.\w+)?: (?:error:|cannot find|library not found)|\blld: error:"
        r"|error LNK\d+)",
        "main.c:(.text+0x1a): undefined reference to `sum'",
    ),
    build(
        r"Undefined symbols for architecture",
        'Undefined symbols for architecture arm64:\n  "_sum", referenced from:',
        INDENTED,
    ),
    notice(
        r" *CMake (?:Deprecation )?Warning\b",
        "CMake Warning at CMakeLists.txt:9 (message):\n  Unable to find ccache",
        body=Body(indented=True, yields=True),
    ),
    # The scripts that fetch a dependency only pass on what went wrong with that.
    build(
        r" *CMake Error at (?P<path>\S*(?:/Modules/(?:FetchContent|ExternalProject)[\w/]*"
        r"|-stamp/download-[^/]*|-gitclone)\.cmake):(?P<line>\d+)",
        "CMake Error at /cmake/Modules/FetchContent.cmake:9 (message):\n  Build step failed: 2",
        INDENTED,
        weight=-1,
    ),
    build(
        r" *CMake Error(?: at (?P<path>[^:]+):(?P<line>\d+))?",
        "CMake Error at CMakeLists.txt:9 (find_package):\n  Could not find ZLIB",
        INDENTED,
    ),
    build(
        r"\s*(?:\S*/)?(?:nvcc|ptxas|nvlink|hipcc|cc1\w*|gcc|g\+\+|c\+\+|cc|clang\S*|configure"
        r"|xcodebuild) ?"
        r"(?:: (?:fatal )?error|(?:fatal|error) +):",
        "nvcc fatal   : Unsupported gpu architecture 'compute_20'",
    ),
    build(
        r".*(?:\berror (?:MSB|CS|NU|NETSDK|TS|C|D|BC|FS)\d{4,5}\b|: internal compiler error)",
        "app.csproj : error NU1605: Detected package downgrade",
    ),
    build(
        r"ERROR: (?P<path>\S*(?:BUILD|WORKSPACE|\.bazel|\.bzl)):(?P<line>\d+):\d+: "
        r"| *\S*meson\.build:\d+:\d+: ERROR",
        "ERROR: /src/BUILD:9:11: Compiling sum.cc failed: (Exit 1)",
        weight=-1,
    ),
    build(
        r"\[(?:ERROR|FATAL)\] +(?:Failed to execute goal|Non-resolvable"
        r"|Plugin .* could not be resolved|The build could not)",
        "[ERROR] Failed to execute goal on project app: Could not resolve dependencies",
        weight=-1,
    ),
    build(
        r"\s*ERROR: (?:Could not find a version|No matching distribution|Cannot install"
        r"|ResolutionImpossible"
        r"|Failed (?:building wheel|to build)|Package '.*' requires a different)"
        r"|E: (?:Unable to locate package|Package .* has no install|Unable to correct problems)"
        r"|npm (?:ERR!|error) (?:notarget No|ERESOLVE|404 +Not Found)"
        r"| *ERR_PNPM_(?:OUTDATED|NO_MATCH)"
        r"|error: failed to (?:select a version|run custom build)"
        r"|Bundler could not find compatible",
        "ERROR: No matching distribution found for lz4==99",
        weight=-1,
    ),
    build(
        r"(?:error:| +\S+) No solution found when resolving",
        "error: No solution found when resolving dependencies\n  cause: Because lz4 was not found",
        INDENTED,
        weight=-1,
    ),
    build(
        r"npm (?:ERR!|error) `npm ci` can only install",
        "npm error `npm ci` can only install packages in sync.\nnpm error Missing: lz4@1.0.0",
        Body(most=2000, within="npm ", pick=r"npm \S+ (?:Missing|Invalid): ", skip="npm "),
    ),
    build(
        r"(?:✘|X) \[ERROR\]",
        '✘ [ERROR] Could not resolve "./total"\n\n    src/sum.js:9:7:',
        Body(most=1, within=r" +\S+:\d+:\d+:$"),
    ),
    build(
        r"ERROR(?:\[\w+\])? in \S|Module not found: |\*\* \((?:Compile|Syntax)Error\)"
        r"|(?:PHP )?Parse error: ",
        "ERROR in ./src/sum.js\nModule not found: Error: Can't resolve './total'",
    ),
)

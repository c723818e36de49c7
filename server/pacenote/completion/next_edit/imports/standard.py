"""What each language has without an import, and the usual home of its standard library's common names."""

import builtins
import importlib
from functools import cache

# Python's are read from the modules themselves. The first that has a name is its usual home.
PYTHON_MODULES = """pathlib dataclasses collections collections.abc typing functools itertools contextlib datetime enum
    abc decimal fractions textwrap tempfile io uuid pprint operator urllib.parse concurrent.futures"""
PYTHON_OTHERS = {"copy": "deepcopy", "unittest": "TestCase", "unittest.mock": "Mock MagicMock AsyncMock patch"}
NODE_MODULES = "assert child_process fs http https net os path readline stream url util zlib"
GO_PACKAGES = """archive/tar archive/zip bufio bytes cmp compress/gzip container/heap container/list context crypto/hmac
    crypto/md5 crypto/sha1 crypto/sha256 crypto/sha512 crypto/subtle crypto/tls crypto/x509 database/sql embed
    encoding/base64 encoding/binary encoding/csv encoding/hex encoding/json encoding/xml errors flag fmt io io/fs iter
    log log/slog maps math math/big math/bits mime mime/multipart net net/http net/http/httptest net/http/httputil
    net/netip net/url os os/exec os/signal path path/filepath reflect regexp runtime runtime/debug slices sort strconv
    strings sync sync/atomic syscall testing time unicode unicode/utf8 unsafe"""
JAVA_CLASSES = {
    "java/io": """BufferedReader BufferedWriter ByteArrayInputStream ByteArrayOutputStream Closeable File
        FileInputStream FileNotFoundException FileOutputStream FileReader FileWriter IOException InputStream
        InputStreamReader OutputStream PrintStream PrintWriter Reader Serializable StringReader StringWriter
        UncheckedIOException Writer""",
    "java/math": "BigDecimal BigInteger RoundingMode",
    "java/net": "InetAddress Socket URI URL URLDecoder URLEncoder",
    "java/nio": "ByteBuffer",
    "java/nio/charset": "Charset StandardCharsets",
    "java/nio/file": "Files Path Paths",
    "java/time": "Clock Duration Instant LocalDate LocalDateTime LocalTime OffsetDateTime ZoneId ZonedDateTime",
    "java/time/format": "DateTimeFormatter",
    "java/util": """ArrayDeque ArrayList Arrays Base64 BitSet Collection Collections Comparator Deque EnumMap EnumSet
        HashMap HashSet Iterator LinkedHashMap LinkedHashSet LinkedList List Locale Map NoSuchElementException Objects
        Optional PriorityQueue Properties Queue Random Scanner Set StringJoiner TreeMap TreeSet UUID""",
    "java/util/concurrent": """Callable CompletableFuture ConcurrentHashMap CountDownLatch ExecutionException Executor
        ExecutorService Executors Future TimeUnit TimeoutException""",
    "java/util/concurrent/atomic": "AtomicBoolean AtomicInteger AtomicLong AtomicReference",
    "java/util/function": "BiConsumer BiFunction Consumer Function Predicate Supplier UnaryOperator",
    "java/util/regex": "Matcher Pattern",
    "java/util/stream": "Collectors IntStream Stream",
}
_BUILT_IN = {
    "python": " ".join(dir(builtins)),
    "javascript": """AbortController Array ArrayBuffer Awaited BigInt Blob Boolean Buffer Comment Date Document Element
        Error Event Exclude Extract File FormData Function Headers Image Intl JSON Map Math Node Number Object Omit
        Option Parameters Partial Pick Promise Proxy Range Readonly Record Reflect RegExp Request Required Response
        ReturnType Selection Set String Symbol Text TextDecoder TextEncoder TypeError URL URLSearchParams WeakMap
        WeakSet WebSocket Window Worker alert clearInterval clearTimeout close confirm console crypto document exports
        fetch globalThis history localStorage location module navigator open parseFloat parseInt performance print
        process require setInterval setTimeout window""",
    "go": "",
    "java": """Boolean Byte Character Class Comparable Deprecated Double Enum Error Exception Float Integer Iterable
        Long Math Module Number Object Override Package Process Record Runnable Runtime RuntimeException Short String
        StringBuilder System Thread Throwable Void""",
}
BUILT_IN = {family: frozenset(names.split()) for family, names in _BUILT_IN.items()}


def python_home(name: str) -> str:
    """With slashes, as all modules here are."""
    listed = (module for module, names in PYTHON_OTHERS.items() if name in names.split())
    return next(listed, _python_names().get(name, "")).replace(".", "/")


def go_package(name: str) -> str:
    return next((path for path in GO_PACKAGES.split() if path.rpartition("/")[2] == name), "")


def java_package(name: str) -> str:
    return next((package for package, names in JAVA_CLASSES.items() if name in names.split()), "")


@cache
def _python_names() -> dict[str, str]:
    homes: dict[str, str] = {}
    for module in map(importlib.import_module, PYTHON_MODULES.split()):
        names = getattr(module, "__all__", None) or [name for name in vars(module) if name[0] != "_"]
        if module.__name__ == "collections.abc":
            names = [name for name in names if name != "Set"]  # whoever writes that means `typing`'s
        homes = dict.fromkeys(names, module.__name__) | homes
    return homes

"""Faults of the machinery around a build: network, registries, git, disks, images and GPUs."""

from gatekeeper.logs.rules.rule import OVERRIDING, Signal, infra, keywords, notice, vague

KEYWORDS = keywords(
    "o space left|disk is full|ENOSPC|Hash Sum mis|ECONN|EAI_AGAIN|ENOTFOUND|UNREACH|ERR_|curl: ",
    "SSL_ERR|SSL_read|SSL_conn|ErrImage|on the disk|NoDevice|dial tcp|TIMEDOUT",
    "hung up|hang up|Unavailable|Gateway Time|NVIDIA|CUDA|GPUs are|ROCm|quota|disk space|early EOF",
    "responded with|Stale file|imeout: /|Premature end|No route",
    "Max retries|IncompleteRead|handshake|i/o timeout|not known|tries remaining|your network",
    "imeout was|Net::|GOAWAY|Backing channel|fallen off|GPU is lost|mirrors |Mirror sync|EPROTO",
    "closed by|onnection closed|misbehaving|nor servname|free space|_identification|LFS budget",
    "NOT loaded|RemovedNode|socket disconnected|ssh: connect|: 50§|HTTP 50§|HTTP 429",
    "ProtocolError|with the SSL|::Fetcher|golang.org|emote host|emote end|establish |getaddrinfo",
    "No data rec|Empty reply|erver returned|partial file|RemoteDis|code 50§|code 429|status 50§",
    "code is 50§|response 50§|HTTP/1.1 50§|HTTP/2 50§|: EOF|unavailable|gateway time|toomanyreq",
    "indicate success|429 too|(Throttling|(SlowDown|(RequestLimit|got 50§|got 429|returned 50§",
    "Status 50§|code was 50§|: 429|returned a 50§|returned a 429|xception 50§|xception 429",
    "ConnectionRe|attempts to connect|ended prematurely|bytes missing",
    any_case="retrying|trying again|will retry|connection re|connection br|rate limit|unreachable"
    "|too many requests|bad gateway|certificate ",
)

_NETWORK = (
    r"Could(?: not|n't) resolve (?:host|proxy)|Temporary failure (?:in name resolution|resolving)"
    r"|Name or service not known|[Nn]etwork is unreachable|No route to host|TLS handshake timeout"
    r"|[Cc]onnection (?:timed out|reset|broken)|(?:[Cc]onnect|Read|Operation) timed out|i/o timeout"
    r"|socket hang up"
    r"|getaddrinfo ENOTFOUND|[Ff]ailed to connect to"
    r"|[Uu]nable to connect to [\w-]+\.\w"
    r"|Could not connect to [\w-]+\.\w|Max retries exceeded with url"
    r"|[Ss]purious network error|Client\.Timeout exceeded"
    r"|gnutls_handshake\(\) failed|SSL_ERROR_SYSCALL|Remote host (?:closed|terminated)"
    r"|keyserver (?:receive failed|timed out)|trouble with your network"
    r"|(?i:unable to resolve host|establish (?:a new |an? HTTP |HTTP |SSL )connection)|no such host"
    r"|(?i:certificate (?:has expired|verify failed|subject)|SSL certificate problem)"
    r"|Failed to open TCP connection|getaddrinfo(?::| failed| EAI)"
    r"|nodename nor servname|No such host is known|remote name could not be resolved"
    r"|Unable to connect to the remote server|forcibly closed by the remote"
    r"|closed by remote host|[Cc]onnection closed (?:by|prematurely|at byte)"
    r"|The (?:read |handshake )?operation (?:has )?timed out|Timeout was reached|server misbehaving"
    r"|urlopen error|Resolving timed out"
    r"|server sent GOAWAY|stream error: .*INTERNAL_ERROR|unexpected EOF while reading"
    r"|The SSL connection could not be established|Client network socket disconnected"
    r"|awaiting response\.\.\. No data received|error reading a body from connection"
    r"|Empty reply from server|Server returned nothing|[Tt]ransferred a partial file"
    r"|\"Couldn't connect to server\"|Remote end closed connection"
    r"|(?:socket\.timeout|TimeoutError): timed out|ECONNREFUSED \S+:443\b|RequestRetryError"
    r"|Connecting to \S+\.[a-z].*\.\.\. failed: |All attempts to connect to [\w-]+\.[a-z]"
    r"|[Cc]onnection closed (?:while|before)|response ended prematurely|ConnectionResetByPeer"
    r"|Content-Length mismatch|end of response with \d+ bytes missing|Got socket error trying"
    r"|Invalid response body while trying to fetch|unable to access index for repository"
    r"|[^)]: Failed to open stream: (?:HTTP request failed!$|Connection refused)"
)
# Whatever the tool, another machine's address with one of these after it.
_REMOTE = (
    r"https?://[\w-]+\.[\w.-]*[a-z][:/].*(?:: (?:unexpected )?EOF|ECONNREFUSED"
    r"|[Cc]onnection refused|deadline exceeded"
    r"|\b(?:got|[Ss]tatus|code|returned|responded with)\W{1,3}(?:50[0234]|429)\b)"
)
_SERVER = (
    r"(?i:bad gateway|service (?:temporarily )?unavailable|gateway time-?out|toomanyrequests"
    r"|rate limit exceeded|exceeded a secondary rate limit|reached your pull rate limit)"
    r"|(?:returned error|HTTP [Ee]rror|[Ss]tatus code|HTTP status|HTTP response|[Rr]esponse code"
    r"|Return code is|indicate success|ERROR|npm (?:ERR!|error) code):? E?(?:50[0234]|429|52\d)\b"
    r"|50[0234] (?:Server Error|Internal Server Error)|Too Many Requests|429 too many"
    r"|(?:HTTP response code|Received status code|[Ss]erver returned(?: HTTP)?|bad response .*"
    r"|[Ss]tatus code was|HTTP(?:/[\d.]+)?|ERR_PNPM_FETCH_):? ?\(?(?:50[234]|429)\b"
    r"|(?i:bad response(?: code)?|HTTP code|server exception|returned a):? (?:50[0234]|429)\b"
    r"|\((?:Throttling|SlowDown|RequestLimitExceeded)\w*\)"
)

_LOCAL = r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[?::1\b)"

FULL_DISK = infra(
    r".*(?:[Nn]o space left on device|database or disk is full|\bENOSPC\b|[Dd]isk quota exceeded"
    r"|not enough space on the disk"
    r"|running out of disk space|storage quota has been hit|[Nn]ot enough free disk space"
    r"|have enough free space in /)",
    "tar: cache.tar: Cannot write: No space left on device",
    weight=OVERRIDING,
)
# apt goes on, so this counts only if it then finds no package.
STALE_INDEX = infra(
    r"W: Failed to fetch \S+ +(?:50\d|429|Connection|Could not|Temporary|Unable to|Error read)",
    "W: Failed to fetch http://mirror.example/InRelease  Connection failed\n"
    "E: Unable to locate package lz4",
)
SURVIVED = vague(0, "", "an outage that tests printed on their way to passing")

RULES = (
    # After its last try, pip says only that the package does not exist.
    infra(
        r".*Retrying \(Retry\(total=0,.* after connection broken",
        "WARNING: Retrying (Retry(total=0, read=None)) after connection broken by 'ReadTimeout'",
        weight=1,
    ),
    vague(
        3,
        r".*(?:[Tt]imed out|\b[Nn]ot|[Ss]topped|[Gg]ave up|[Gg]iving up|after) retrying\b",
        "the upload broke off, not retrying",
    ),
    notice(
        r".*(?:\b[Rr]etrying\b|[Tt]rying again|[Ww]ill retry|tries remaining)",
        "WARNING: Retrying (Retry(total=4)) after connection broken",
        Signal.RETRYING,
    ),
    FULL_DISK,
    infra(
        r".*(?:Found no NVIDIA driver|no CUDA-capable device|No (?:CUDA|HIP) GPUs are available"
        r"|CUDA driver version is insufficient|NVIDIA-SMI has failed|Failed to initialize NVML"
        r"|could not select device driver|nvidia-container-cli: .*error|hipErrorNoDevice"
        r"|no ROCm-capable device|uncorrectable ECC error|Unable to open /dev/kfd"
        r"|CUDA-capable device\(s\) is/are busy|CUDA driver initialization failed"
        r"|Failed to detect GPU|GPU has fallen off the bus|GPU is lost|HW Exception by GPU"
        r"|Driver/library version mismatch|cudaErrorNoDevice|CUDA_ERROR_NO_DEVICE"
        r"|CUDA unknown error - this may be due|ROCk module is NOT loaded)",
        "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.",
        weight=5,
    ),
    STALE_INDEX,
    notice(
        r"W: |WARN(?:ING)?:? .*(?:certificate|[Cc]onnect|timed out)"
        r"|\[WARN(?:ING)?\] (?:Could not|Failure to) transfer",
        "W: Failed to fetch the index",
    ),
    vague(
        3,
        r".*(?:returned error: 40[134]|(?:[Ss]tatus|code:?) 40[134]\b"
        r"|(?:GET returned|bad response [A-Za-z ]+) 40[134]\b|Permission denied \(publickey)",
        "fatal: unable to access 'https://git.example/': The requested URL returned error: 403",
    ),
    infra(
        r".*(?:Git (?:fetch|checkout|lfs fetch) failed with exit code|fatal: unable to access '"
        r"|[Tt]he remote end hung up unexpectedly|fatal: early EOF|error: RPC failed"
        r"|unexpected disconnect while reading|fatal: [Cc]ould not read from remote repository"
        r"|Error (?:fetching|cloning) remote repo|Failed to fetch from \S+"
        r"|fatal: reference is not a tree"
        r"|fatal: [Cc]ouldn't find remote ref|Unable to create '.*\.lock': File exists"
        r"|The process '\S*git(?:\.exe)?' failed with exit code 128"
        r"|hudson\.plugins\.git\.GitException)",
        "fatal: unable to access 'https://git.example/app/': The requested URL returned error: 502",
        weight=2,
    ),
    infra(
        r".*(?:Error response from daemon: (?:Get|Head|received unexpected)|[Ff]ailed to pull image"
        r"|Docker pull failed|error pulling image|ErrImagePull|Cannot connect to the Docker daemon"
        r"|Failed to download (?:action|archive)|Failed to resolve action download"
        r"|Unable to download artifact\(s\): Unable"
        r"|Failed to (?:Create|Finalize)Artifact: (?:Unable|Failed to make)"
        r"|An action could not be found at the URI|failed to do request: )",
        'Error response from daemon: Get "https://registry.example/v2/": EOF',
        weight=2,
    ),
    infra(
        r"(?:E: Failed to fetch|E: Could not get lock|E: Unable to fetch some"
        r"|E: Some index files failed"
        r"|code (?:50[0234]|429)$| *curl: \((?:6|18|28|35|52|55|56|92)\))"
        r"|.*(?:Hash Sum mismatch|Could not transfer (?:artifact|metadata)"
        r"|Could not (?:GET|HEAD) '|Cannot download repomd\.xml|Gem::RemoteFetcher::\w*Error)",
        "E: Failed to fetch http://mirror.example/pool/main/z/zlib.deb",
        weight=2,
    ),
    # A service on the job's own machine is the project's to start.
    vague(
        2,
        rf".*(?:connect(?:ion)? to|host='|dial tcp|ETIMEDOUT|ECONNRESET) ?['\"/]?{_LOCAL}",
        "Failed to connect to localhost port 8080",
    ),
    infra(
        r".*(?:Credentials could not be loaded|Failed to get ID [Tt]oken"
        r"|Unable to locate credentials"
        r"|(?:[Ff]ailed|Unable) to (?:download|upload) (?:the )?artifact"
        r"|sccache: error: (?:Server startup|Timed out)|Cache service responded with"
        r"|Error response from daemon: (?:failed to create|error from registry|toomany|Cannot kill)"
        r"|failed to (?:register layer|fetch (?:oauth|anonymous) token|copy: httpRead)"
        r"|unexpected (?:HTTP )?status(?: code)?:? 5\d\d|Unexpected HTTP response: (?:5\d\d|429)"
        r"|HttpError: (?:Server Error|.*timeout)|Request timeout: /|Unable to acquire the dpkg"
        r"|Input/output error|Stale file handle|An HTTP error occurred when"
        r"|error sending request for url|net/http: request canceled|ProtocolError\(.Connection"
        r"|Connection aborted|dial tcp .*: connect:|ERR_SOCKET_TIMEOUT"
        r"|ERR_PNPM_(?:META_)?FETCH_(?:FAIL|5)"
        r"|npm (?:ERR!|error) network|fatal: (?:index-pack failed|fetch-pack: invalid"
        r"|the remote end)"
        r"|remote: Internal Server Error|Premature end of Content-Length"
        r"|Could not connect to the endpoint"
        r"|Problem with the SSL|OpenSSL SSL_(?:read|connect)|GnuTLS recv error)",
        "Error: Unexpected HTTP response: 503",
        weight=1,
    ),
    infra(
        r".*(?:Unable to load the service index for source|Failed to download package '"
        r"|error NU1301: +(?:Connection|An error occurred while|Unable to read data|The HTTP)"
        r"|Failed to retrieve information about '.*' from remote|Could not fetch (?:specs|URL) "
        r"|Bundler::(?:HTTPError|Fetcher::\w+)|Could not reach (?:host|rubygems)"
        r"|Unable to download data from http|file could not be downloaded|curl error \d+ while"
        r"|failed to download from `|failed to update registry|could not download file from"
        r"|[Ff]ailed to download metadata for repo|No more mirrors to try|All mirrors were tried"
        r"|Cannot find a valid baseurl|Mirror sync in progress|temporary error \(try again later"
        r"|failed retrieving file '|Failed to download resource|Server access [Ee]rror"
        r"|CDN: trunk (?:URL couldn't be downloaded|Repo update failed)|Download error \(\d+\)"
        r"|Error downloading \[http|Could not install Gradle distribution"
        r"|Request failed after \d+ retries|Failed to fetch: `http"
        r"|Error when performing the request"
        r"|Failed to download (?:Chrom|Firefox|Web[Kk]it)|The Cypress App could not be downloaded"
        r"|(?:proxy|sum)\.golang\.org\S*: (?:5\d\d|.*(?:EOF|timeout))"
        r"|This repository (?:is over|exceeded) its (?:data quota|LFS budget)"
        r"|(?:kex|ssh)_exchange_identification: |ssh: connect to host \S+\.\w)",
        "error: failed to download from `https://crates.example/lz4/1.0/download`",
        weight=1,
    ),
    infra(
        r"FATAL: (?:command execution failed|Remote call on|Unable to delete script)"
        r"|ERROR: (?:Timeout after \d+ minutes|Connection was broken|Job failed \(system failure)"
        r"|Cannot contact \S+: |.*(?:Backing channel '.*' is disconnected"
        r"|[Rr]emote call on .* failed"
        r"|AgentOfflineException|RemovedNodeCause|Unable to create live FilePath)",
        "FATAL: command execution failed",
        weight=2,
    ),
    infra(
        rf".*(?:{_NETWORK}|{_SERVER}|{_REMOTE})",
        "curl: Could not resolve host: downloads.example",
    ),
)
# Source code holds these names too, so compilers, warnings and quotes have the first say.
ERROR_NAMES = infra(
    r".*(?:\b(?:ECONNRESET|ETIMEDOUT|ESOCKETTIMEDOUT|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH|EPROTO)\b"
    r"|UND_ERR_(?:SOCKET|\w+_TIMEOUT)|IncompleteRead|RemoteDisconnected|Net::(?:Open|Read)Timeout"
    r"|(?:UnknownHost|ConnectTimeout|NoHttpResponse|NoRouteToHost|SSLHandshake)Exception"
    r"|(?:CondaHTTP|ReadTimeout|ConnectTimeout|SSLEOF|ChunkedEncoding|ContentTooShort)Error)",
    "java.net.UnknownHostException: downloads.example",
)

"""The built-in exclusions: files that exist to hold credentials. Patterns are as in .gitignore."""

import re

ENVIRONMENTS = (".env*", "*.env", ".dev.vars*", ".flaskenv", ".renviron", "cypress.env.json", "*.private.env.json")
KEYS = (
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.keytab", "*.kdbx", "*.gpg"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.ovpn", ".ssh/", ".gnupg/", ".erlang.cookie"),
)
LOGINS = (
    *(".netrc", "_netrc", ".authinfo", ".npmrc", ".pypirc", ".pgpass", "pgpass.conf", ".my.cnf", ".htpasswd"),
    *(".htdigest", ".git-credentials", "**/gh/hosts.yml", ".vault-token", ".vault_pass*", ".vault-pass*"),
    *("key.properties", "keystore.properties", ".bash_history", ".zsh_history", ".psql_history", ".mysql_history"),
)
CLOUDS = (
    *(".aws/", ".azure/", ".kube/", "kubeconfig", "*.kubeconfig", "**/.docker/config.json", ".dockercfg", ".s3cfg"),
    *(".boto", "rclone.conf", ".databrickscfg", "local.settings.json", "*.publishsettings", "client_secret*.json"),
    *("service-account*.json", "serviceaccount*.json", "service_account*.json", "*-firebase-adminsdk-*.json"),
    *("*.tfvars", "*.tfvars.json", "*.pkrvars.hcl", "*.pkrvars.json", "*.tfstate*", ".terraformrc", "terraform.rc"),
    "credentials.tfrc.json",
)
SELF_NAMED = (
    *(
        f"{name}.{kind}"
        for name in ("*credentials", "secrets", "secret", "*.secrets")
        for kind in ("json", "yaml", "yml", "toml", "ini", "properties")
    ),
    *("credentials", "*.secret", "*.secrets"),
)
# A remote's address may hold a token. The others keep plain copies of files, excluded ones too.
VERSION_CONTROL = (
    *("**/.git/config", "**/.git/modules/**/config", "**/.git/**/addp-hunk-edit.diff"),
    *(f"**/.git/**/{name}/" for name in ("lfs", "rr-cache", "lost-found")),
    *(".svn/", "**/.hg/store/", "**/.jj/repo/"),
)
EXCEPTIONS = (
    *("!.env*/", "!*.env/", "!credentials/"),  # a virtual environment, a project's home, or code about credentials
    *("!cacert.pem", "!roots.pem"),  # public certificates, without which Python's HTTP and gRPC clients do not start
    # Templates, which are made to be committed and read. Their values are still masked.
    *(
        pattern
        for word in ("example", "sample", "template", "dist", "tpl", "schema")
        for pattern in (f"!.env*[._-]{word}", f"!.env.{word}.*", f"!.dev.vars*.{word}", f"!*{word}.env")
    ),
    *("!*example.tfvars", "!*sample.tfvars"),
)
BUILT_IN = (*ENVIRONMENTS, *KEYS, *LOGINS, *CLOUDS, *SELF_NAMED, *VERSION_CONTROL, *EXCEPTIONS)
# What editors, merges and people add to the name of a copy.
BACKUP = re.compile(r"(?:~|\.(?:bak|backup|old|orig|rej|save|tmp))+$", re.IGNORECASE)

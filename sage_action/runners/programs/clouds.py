"""The variables through which each cloud is usually reached. A name may hold `*`."""

from typing import NamedTuple


class Service(NamedTuple):
    """Only `settings` can change an answer. The rest says who is asking."""

    title: str
    settings: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Each of these names a file of credentials."""
    identity: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()
    """Each of these holds lines of `Name: value`, of which some may be secrets."""


AWS = Service(
    "AWS",
    settings=("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL*", "AWS_USE_*_ENDPOINT"),
    secrets=(
        *("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
        "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    ),
    files=(
        *("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CA_BUNDLE"),
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    ),
    identity=("AWS_PROFILE", "AWS_ROLE_*", "AWS_CONTAINER_CREDENTIALS_*", "AWS_EC2_METADATA_*", "AWS_STS_*"),
)
GOOGLE = Service(
    "Google Cloud",
    settings=("CLOUD_ML_REGION", "VERTEX_REGION_*"),
    files=("GOOGLE_APPLICATION_CREDENTIALS",),
    identity=("GCLOUD_PROJECT", "GOOGLE_CLOUD_*PROJECT", "METADATA_SERVER_DETECTION"),
)
AZURE = Service(
    "Azure",
    secrets=("AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "IDENTITY_HEADER"),
    files=("AZURE_FEDERATED_TOKEN_FILE", "AZURE_CLIENT_CERTIFICATE_PATH"),
    identity=(
        *("AZURE_CLIENT_ID", "AZURE_TENANT_ID", "AZURE_AUTHORITY_HOST", "AZURE_TOKEN_CREDENTIALS"),
        "IDENTITY_ENDPOINT",
    ),
)

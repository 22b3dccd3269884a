"""The store that holds a URI."""

from dpa.settings import S3Settings
from dpa.storage.local import LocalStore
from dpa.storage.store import Store, is_s3


def store_for(uri: str, s3: S3Settings) -> Store:
    if is_s3(uri):
        from dpa.storage.s3 import s3_store  # boto3 is slow to import

        return s3_store(s3)
    return LocalStore()

//! Finds an image at its registry or a mirror. Manifests are kept byte for byte, so digests stay true.

use std::fs;

use futures::{StreamExt, TryStreamExt};
use oci_client::{
    Client, Reference, RegistryOperation,
    client::{BlobResponse, Certificate, CertificateEncoding, ClientConfig, ClientProtocol},
    errors::{OciDistributionError, OciErrorCode},
    manifest::{
        IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE,
        OCI_IMAGE_MEDIA_TYPE, OciManifest,
    },
    secrets::RegistryAuth,
};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::{
    Proxies, Request,
    error::{Error, Result, cannot},
    fetch::{
        AttemptError, Body, CONNECT_LIMIT, Fetcher, SILENCE_LIMIT, USER_AGENT, Wanted, certificates,
    },
};
use crate::{Endpoint, Login, needs::short_name, split_name, stream::sha256};

const ACCEPTED: [&str; 4] = [
    OCI_IMAGE_INDEX_MEDIA_TYPE,
    IMAGE_MANIFEST_LIST_MEDIA_TYPE,
    OCI_IMAGE_MEDIA_TYPE,
    IMAGE_MANIFEST_MEDIA_TYPE,
];
const MAX_INDEXES: usize = 4;

pub struct Found {
    pub name: String,
    /// Of the first document.
    pub media_type: String,
    /// Any indexes, and then the manifest of the one platform.
    pub documents: Vec<Vec<u8>>,
    /// The configuration, and then the layers.
    pub blobs: Vec<Wanted>,
    repository: Repository,
}

struct Repository {
    client: Client,
    endpoint: Endpoint,
    path: String,
}

pub async fn find(request: &Request, fetcher: &Fetcher<'_>, name: &str) -> Result<Found> {
    let (host, path, _) = split_name(name);
    let mut endpoints = Endpoint::all(&request.registries, host).map_err(Error)?;
    if request.mirrors_only.contains(host) && endpoints.len() > 1 {
        endpoints.pop();
    }
    let mut refusals = Vec::new();
    for endpoint in endpoints {
        let url = endpoint.url.clone();
        let repository =
            Repository { client: client(request, &endpoint)?, endpoint, path: path.into() };
        match repository.find(fetcher, name, &request.target.architecture).await {
            Ok(found) => return Ok(found),
            Err(why) => refusals.push(format!("{url}: {why}")),
        }
    }
    Err(Error(format!("cannot get {name} from {}", refusals.join("; nor from "))))
}

fn client(request: &Request, endpoint: &Endpoint) -> Result<Client> {
    let authorities = certificates(request.ca.iter().chain(&endpoint.ca))?;
    let proxies = request.proxies.as_ref();
    let config = ClientConfig {
        protocol: if endpoint.url.starts_with("http:") {
            ClientProtocol::Http
        } else {
            ClientProtocol::Https
        },
        extra_root_certificates: authorities
            .into_iter()
            .map(|data| Certificate { encoding: CertificateEncoding::Pem, data })
            .collect(),
        connect_timeout: Some(CONNECT_LIMIT),
        read_timeout: Some(SILENCE_LIMIT),
        user_agent: USER_AGENT,
        http_proxy: proxies.and_then(Proxies::for_http).map(String::from),
        https_proxy: proxies.and_then(Proxies::for_https).map(String::from),
        no_proxy: proxies.map(|proxies| proxies.no_proxy.clone()),
        ..ClientConfig::default()
    };
    Client::try_from(config).map_err(|error| {
        Error(format!(
            "cannot talk to {}: {}",
            endpoint.url,
            AttemptError::of_transport(&error).why
        ))
    })
}

impl Repository {
    fn reference(&self, version: &str) -> Reference {
        let (base, path) = self.endpoint.locate(&self.path);
        let registry = base.split_once("://").map_or("", |(_, rest)| rest).to_owned();
        match version.contains(':') {
            true => Reference::with_digest(registry, path, version.into()),
            false => Reference::with_tag(registry, path, version.into()),
        }
    }

    fn auth(&self) -> RegistryAuth {
        self.endpoint.login.as_ref().map_or(
            RegistryAuth::Anonymous,
            |Login { username, password }| {
                RegistryAuth::Basic(username.clone(), password.expose_secret().into())
            },
        )
    }

    async fn find(
        self,
        fetcher: &Fetcher<'_>,
        name: &str,
        architecture: &str,
    ) -> Result<Found, String> {
        let (mut version, mut documents, mut media_type) =
            (split_name(name).2.to_owned(), Vec::new(), None);
        while documents.len() <= MAX_INDEXES {
            let data = fetcher.retry(name, async || self.document(fetcher, &version).await).await?;
            let parsed: OciManifest = serde_json::from_slice(&data)
                .map_err(|_| "its manifest is neither OCI's nor version 2 of Docker's")?;
            documents.push(data);
            match parsed {
                OciManifest::ImageIndex(index) => {
                    media_type.get_or_insert(
                        index.media_type.unwrap_or(OCI_IMAGE_INDEX_MEDIA_TYPE.into()),
                    );
                    let platforms = index.manifests.iter().filter_map(|entry| {
                        let platform = entry.platform.as_ref()?;
                        Some((format!("{}/{}", platform.os, platform.architecture), &entry.digest))
                    });
                    let wanted = format!("linux/{architecture}");
                    let Some((_, digest)) =
                        platforms.clone().find(|(platform, _)| *platform == wanted)
                    else {
                        let others: Vec<_> = platforms.map(|(platform, _)| platform).collect();
                        return Err(format!(
                            "it is not made for {wanted}, only for {}",
                            others.join(", ")
                        ));
                    };
                    version = digest.clone();
                }
                OciManifest::Image(manifest) => {
                    let blobs =
                        [&manifest.config].into_iter().chain(&manifest.layers).map(|blob| {
                            let sha256 = blob.digest.trim_start_matches("sha256:").to_owned();
                            Wanted {
                                name: format!("{} {sha256:.12}", short_name(name)),
                                size: blob.size.unsigned_abs(),
                                sha256,
                            }
                        });
                    let blobs = blobs.collect();
                    let media_type =
                        media_type.or(manifest.media_type).unwrap_or(OCI_IMAGE_MEDIA_TYPE.into());
                    return Ok(Found {
                        name: name.into(),
                        media_type,
                        documents,
                        blobs,
                        repository: self,
                    });
                }
            }
        }
        Err("its indexes lead to no manifest".into())
    }

    async fn document(
        &self,
        fetcher: &Fetcher<'_>,
        version: &str,
    ) -> Result<Vec<u8>, AttemptError> {
        let (reference, auth) = (self.reference(version), self.auth());
        let pulled = async {
            self.client.auth(&reference, &auth, RegistryOperation::Pull).await?;
            self.client.pull_manifest_raw(&reference, &auth, &ACCEPTED).await
        };
        match pulled.await {
            Ok((data, _))
                if version.contains(':') && version != format!("sha256:{}", sha256(&data)) =>
            {
                Err(AttemptError::permanent(format!(
                    "its manifest does not have the digest {version}"
                )))
            }
            Ok((data, _)) => Ok(data.into()),
            Err(error) => Err(self.error(fetcher, error).await),
        }
    }

    async fn error(&self, fetcher: &Fetcher<'_>, error: OciDistributionError) -> AttemptError {
        use OciDistributionError::*;
        use OciErrorCode::*;
        let (status, url) = match &error {
            RequestError(error) => return AttemptError::of_transport(error),
            UnauthorizedError { .. } | AuthenticationFailure(_) => (401, ""),
            ServerError { code, url, .. } => (*code, url.as_str()),
            RegistryError { envelope, url } => {
                match envelope.errors.first().map(|error| &error.code) {
                    Some(Toomanyrequests) => (429, url.as_str()),
                    Some(Denied | Unauthorized) => (401, ""),
                    Some(BlobUnknown | ManifestUnknown | NameUnknown | NotFound) => (404, ""),
                    _ => return AttemptError::permanent(envelope),
                }
            }
            other => return AttemptError::permanent(other),
        };
        match (status, &self.endpoint.login) {
            (401 | 403, None) => AttemptError::permanent("it wants a login, or has no such image"),
            (401 | 403, Some(login)) => {
                AttemptError::permanent(format!("it refuses the login of {}", login.username))
            }
            (404, _) => AttemptError::permanent("it has no such image"),
            (429, _) => self.throttled(fetcher, url).await,
            (408 | 500.., _) => AttemptError::transient(format!("it answers {status}")),
            _ => AttemptError::permanent(format!("it answers {status}")),
        }
    }

    /// The client drops `Retry-After`, so it is asked for once more.
    async fn throttled(&self, fetcher: &Fetcher<'_>, url: &str) -> AttemptError {
        let mut request = fetcher.client.get(url).header("Accept", ACCEPTED.join(", "));
        if url.starts_with(&format!("{}/", self.endpoint.url)) {
            let token = self
                .client
                .auth(&self.reference("latest"), &self.auth(), RegistryOperation::Pull)
                .await;
            request = match (token, &self.endpoint.login) {
                (Ok(Some(token)), _) => request.bearer_auth(token),
                (_, Some(login)) => {
                    request.basic_auth(&login.username, Some(login.password.expose_secret()))
                }
                _ => request,
            };
        }
        match request.send().await {
            Ok(response) if response.status() == 429 => AttemptError::of_status(&response),
            _ => AttemptError::transient("it answers 429 Too Many Requests"),
        }
    }
}

impl Found {
    pub async fn download(&self, fetcher: &Fetcher<'_>, blob: &Wanted) -> Result<()> {
        let (repository, digest) = (&self.repository, format!("sha256:{}", blob.sha256));
        let (client, reference) = (&repository.client, repository.reference(&digest));
        let open = async |offset| {
            let response = match offset {
                0 => client
                    .pull_blob_stream(&reference, digest.as_str())
                    .await
                    .map(BlobResponse::Full),
                _ => {
                    client.pull_blob_stream_partial(&reference, digest.as_str(), offset, None).await
                }
            };
            let (resumed, stream) = match response {
                Ok(BlobResponse::Full(stream)) => (false, stream),
                Ok(BlobResponse::Partial(stream)) => (true, stream),
                Err(error) => return Err(repository.error(fetcher, error).await),
            };
            Ok(Body { resumed, chunks: stream.stream.map_ok(Vec::from).boxed_local() })
        };
        fetcher.keep(blob, &repository.endpoint.url, open).await
    }

    /// An image with no index tells its platform only in its configuration.
    pub fn check(&self, fetcher: &Fetcher<'_>, architecture: &str) -> Result<()> {
        let Some(path) = self.blobs.first().map(|config| fetcher.path(config)) else {
            return Ok(());
        };
        let config: Value =
            serde_json::from_slice(&fs::read(&path).map_err(cannot("read", &path))?)
                .unwrap_or_default();
        match ["os", "architecture"].map(|key| config[key].as_str().unwrap_or("unknown")) {
            ["linux", own] if own == architecture => Ok(()),
            [os, own] => Err(Error(format!(
                "{} is not made for linux/{architecture}, only for {os}/{own}",
                self.name
            ))),
        }
    }
}

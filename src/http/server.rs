//! Accepts connections, with TLS if it is set up, and drops the clients that stall.

use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use crate::config::Config;
use crate::error::{Code, Error, Result, refuse};

pub struct Server {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    patience: Duration,
}

impl Server {
    pub async fn bind(config: &Config) -> Result<Self> {
        let tls = match (&config.tls_certificate, &config.tls_key) {
            (Some(certificate), Some(key)) => Some(acceptor(certificate, key)?),
            (None, None) => None,
            _ => refuse!(InvalidField, "TLS needs both `tls_certificate` and `tls_key`: set the other too"),
        };
        let listener = TcpListener::bind(config.listen).await.map_err(|error| {
            let listen = config.listen;
            Error::internal(format!(
                "cannot listen on {listen} ({error}): choose another address with `--listen`"
            ))
        })?;
        Ok(Self { listener, tls, patience: config.timeout() })
    }

    pub fn url(&self) -> Result<String> {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        Ok(format!("{scheme}://{}", self.listener.local_addr().map_err(Error::internal)?))
    }

    /// Until told to stop. Each connection is among `tasks` until its last request is answered.
    pub async fn run(mut self, router: Router, tasks: TaskTracker, stop: CancellationToken) {
        while let Some((stream, _)) = stop.run_until_cancelled(Listener::accept(&mut self.listener)).await {
            let client = Client { router: router.clone(), patience: self.patience, stop: stop.child_token() };
            tasks.spawn(client.greet(stream, self.tls.clone()));
        }
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with no further tools")]
fn acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    // The parser's message may quote the file, so it is not passed on.
    let unreadable = |file: &Path, what| {
        Code::InvalidField.because(format!("cannot read {what} in PEM from {}", file.display()))
    };
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
    let chain = chain.map_err(|_| unreadable(certificate, "a certificate"))?;
    let key = PrivateKeyDer::from_pem_file(key).map_err(|_| unreadable(key, "a private key"))?;
    let mut config = ServerConfig::builder_with_provider(ring::default_provider().into())
        .with_safe_default_protocol_versions()
        .map_err(Error::internal)?
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .map_err(|error| {
            Code::InvalidField.because(format!("`tls_certificate` and `tls_key` do not make a pair: {error}"))
        })?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config).into())
}

struct Client {
    router: Router,
    patience: Duration,
    stop: CancellationToken,
}

impl Client {
    async fn greet(self, stream: TcpStream, tls: Option<TlsAcceptor>) {
        _ = stream.set_nodelay(true);
        // Ends a connection whose reply is not being read.
        _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(self.patience));
        let Some(tls) = tls else { return self.serve(stream).await };
        if let Some(Ok(Ok(stream))) =
            self.stop.run_until_cancelled(timeout(self.patience, tls.accept(stream))).await
        {
            self.serve(stream).await;
        }
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let mut builder = Builder::new(TokioExecutor::new());
        builder.http1().timer(TokioTimer::new()).header_read_timeout(self.patience);
        builder.http2().timer(TokioTimer::new()).keep_alive_interval(self.patience);
        // Nothing in hyper times the wait for the bytes that tell the two protocols apart.
        let spoke = Arc::new(AtomicBool::new(false));
        let heard = spoke.clone();
        let service = self.router.map_request(move |request: axum::http::Request<_>| {
            heard.store(true, Relaxed);
            request
        });
        let silence = async {
            sleep(self.patience).await;
            if spoke.load(Relaxed) {
                std::future::pending::<()>().await;
            }
        };
        let mut connection =
            pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(service)));
        tokio::select! {
            _ = &mut connection => {}
            () = silence => {}
            () = self.stop.cancelled() => {
                connection.as_mut().graceful_shutdown();
                _ = connection.await;
            }
        }
    }
}

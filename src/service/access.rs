//! Tokens and their scopes. They are held in memory, so that checking one never waits for the database.

use std::collections::HashMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::RwLock;
use sha2::{Digest, Sha256};

use super::check_name;
use crate::config::Config;
use crate::error::{Error, Result, refuse};
use crate::store::Store;
pub use crate::store::tokens::Scope;

type Hash = [u8; 32];

/// Tokens are looked up by hash, so the time that takes tells nothing of any token.
fn hash(token: &str) -> Hash {
    Sha256::digest(token.trim()).into()
}

/// Stores a new token, and returns its only copy.
pub async fn create(store: &Store, name: &str, scopes: &[Scope]) -> Result<String> {
    check_name("name", name)?;
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(Error::internal)?;
    let token = format!("tracecast_{}", BASE64_URL_SAFE_NO_PAD.encode(secret));
    if !store.add_token(hash(&token), name, scopes).await? {
        refuse!(NameTaken, "a token named {name} exists: choose another name, or revoke it first");
    }
    Ok(token)
}

pub struct Access {
    /// The setting `token`, which has every scope.
    configured: Option<Hash>,
    /// `None` until there is a token. From then on one is needed, even if all are revoked.
    scopes: RwLock<Option<HashMap<Hash, Vec<Scope>>>>,
}

impl Access {
    pub async fn new(config: &Config, store: &Store) -> Result<Self> {
        let access = Self { configured: config.token.as_deref().map(hash), scopes: RwLock::default() };
        access.refresh(store).await?;
        Ok(access)
    }

    pub async fn refresh(&self, store: &Store) -> Result<()> {
        let tokens = store.tokens().await?;
        if self.needs_token() || self.configured.is_some() || !tokens.is_empty() {
            let stored =
                tokens.into_iter().filter(|token| !token.revoked).map(|token| (token.hash, token.scopes));
            *self.scopes.write() =
                Some(stored.chain(self.configured.map(|hash| (hash, vec![Scope::Admin]))).collect());
        }
        Ok(())
    }

    pub fn needs_token(&self) -> bool {
        self.scopes.read().is_some()
    }

    /// Passes if no token is needed, or if this one is an admin's or has any of the scopes.
    pub fn check(&self, token: Option<&str>, enough: &[Scope]) -> Result<()> {
        let Some(known) = &*self.scopes.read() else { return Ok(()) };
        let Some(scopes) = token.and_then(|token| known.get(&hash(token))) else {
            refuse!(
                Unauthorized,
                "the token is missing, wrong or revoked: send `Authorization: Bearer TOKEN`, \
                 or from KEDA's external scaler the trigger's `token` or `tokenFromEnv`"
            );
        };
        if !scopes.iter().any(|scope| *scope == Scope::Admin || enough.contains(scope)) {
            let needed = enough.first().unwrap_or(&Scope::Admin);
            refuse!(Forbidden, "the token lacks the scope for this: use one made with `--scope {needed}`");
        }
        Ok(())
    }
}

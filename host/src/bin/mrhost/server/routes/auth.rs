//! Who is asking, and whether they are asking too much.

use std::collections::HashMap;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use governor::{DefaultDirectRateLimiter, RateLimiter};
use parking_lot::Mutex;
use rusqlite::Connection;

use crate::api::FailureKind;
use crate::server::quotas::Quota;
use crate::server::store::tenants::{self, Tenant};
use crate::server::{Result, Server};

/// What a tenant's requests share.
#[derive(Default)]
pub struct Account {
    /// The limiter, and the quota that it was made for.
    rate: Mutex<Option<(u64, DefaultDirectRateLimiter)>>,
    open_requests: AtomicU64,
    /// What its unfinished uploads have put on the disk.
    pub uploading_bytes: AtomicU64,
    /// Held while one large body of JSON is in memory.
    pub large_body: Arc<tokio::sync::Mutex<()>>,
}

pub struct Accounts {
    of_tenants: Mutex<HashMap<i64, Arc<Account>>>,
    /// One rate for all the requests that no tenant's quotas let in. Behind a proxy they have one address.
    pub unadmitted: DefaultDirectRateLimiter,
}

impl Default for Accounts {
    fn default() -> Self {
        let [per_second, at_once] = [50, 500].map(|count| NonZero::new(count).expect("it is not 0"));
        let unadmitted = RateLimiter::direct(governor::Quota::per_second(per_second).allow_burst(at_once));
        Self { of_tenants: Mutex::default(), unadmitted }
    }
}

/// A request's tenant. The request counts as open until the last clone is dropped.
#[derive(Clone)]
pub struct Caller(Arc<Admitted>);

pub struct Admitted {
    pub server: Arc<Server>,
    /// As it was when the request came.
    pub tenant: Tenant,
    pub account: Arc<Account>,
}

/// The tenant that a response went to.
#[derive(Clone)]
pub struct Name(pub String);

impl std::ops::Deref for Caller {
    type Target = Admitted;

    fn deref(&self) -> &Admitted {
        &self.0
    }
}

impl Drop for Admitted {
    fn drop(&mut self) {
        self.account.open_requests.fetch_sub(1, SeqCst);
    }
}

impl Account {
    fn is_within_rate(&self, per_second: u64) -> bool {
        let mut rate = self.rate.lock();
        rate.take_if(|(made_for, _)| *made_for != per_second);
        let quota = governor::Quota::per_second(NonZero::new(per_second as u32).unwrap_or(NonZero::<u32>::MIN));
        rate.get_or_insert_with(|| (per_second, RateLimiter::direct(quota))).1.check().is_ok()
    }
}

impl Caller {
    fn new(server: Arc<Server>, tenant: Tenant) -> Result<Self> {
        let (account, quotas) =
            (Arc::clone(server.accounts.of_tenants.lock().entry(tenant.id).or_default()), tenant.quotas);
        let others = account.open_requests.fetch_add(1, SeqCst);
        let caller = Self(Arc::new(Admitted { server, tenant, account }));
        if others >= quotas[Quota::Requests] {
            Err(quotas.hit(Quota::Requests))
        } else if !caller.account.is_within_rate(quotas[Quota::Rate]) {
            Err(quotas.hit(Quota::Rate))
        } else {
            Ok(caller)
        }
    }

    /// See [`Server::blocking`]. The request stays open meanwhile, so that hanging up does not evade the quota.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let caller = self.clone();
        self.server.blocking(move |_| work(&caller)).await
    }

    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection, &Tenant) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking(|caller| caller.server.db.read(|sql| read(sql, &caller.tenant))).await
    }
}

fn token(request: &Request) -> Option<String> {
    let (scheme, token) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().into())
}

/// Stands before every route of a tenant's. Tokens are looked up each time, so a change to one holds at once.
pub async fn admit(State(server): State<Arc<Server>>, mut request: Request, next: Next) -> Result<Response> {
    let refusal = |why| FailureKind::Unauthorized.because(why);
    let token =
        token(&request).ok_or_else(|| refusal("a token is needed, in the header `Authorization: Bearer TOKEN`"))?;
    let tenant = server.blocking(move |server| server.db.read(|sql| tenants::with_token(sql, &token))).await?;
    let tenant = tenant.ok_or_else(|| refusal("the server does not know that token"))?;
    let name = Extension(Name(tenant.name.clone()));
    Ok(match Caller::new(server, tenant) {
        Ok(caller) => {
            request.extensions_mut().insert(caller.clone());
            (name, next.run(request).await).into_response()
        }
        Err(failure) => (name, failure).into_response(),
    })
}

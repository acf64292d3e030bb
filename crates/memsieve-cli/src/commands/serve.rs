//! `memsieve serve` and `memsieve token`.

use std::io::{self, Write};
use std::net::TcpListener;

use anyhow::{Context, Result, anyhow, ensure};
use memsieve::Origin;
use memsieve::operate::Role;
use memsieve_server::Options;

use super::setup;
use crate::args::{RoleName, Serve, Token};
use crate::output;

pub fn run(args: Serve) -> Result<()> {
    let options = options(&args)?;
    let Serve { state, policy, listen, .. } = args;
    let listener = TcpListener::bind(listen).with_context(|| format!("cannot listen on {listen}"))?;
    let address = listener.local_addr()?;
    let guard = setup::open(setup::builder(&policy, Some(&state.state))?)?;
    // This also fits the changed detectors of the deployment's baseline again, before any request waits for that.
    if !guard.is_calibrated(None)? {
        output::note("there is no baseline, so the statistical detectors sit out; see `memsieve calibrate`");
    }
    if guard.review().tokens()?.is_empty() {
        let (_, secret) = guard.review().create_token("first start", Role::Operator)?;
        output::note("this operator token is shown only now; `memsieve token create` makes one for an agent");
        writeln!(io::stdout(), "{secret}")?;
    }
    if !address.ip().is_loopback() {
        output::note("tokens and memories travel unencrypted; put a TLS proxy in front");
    }
    if options.webhook.is_some() && options.webhook_secrets.is_empty() {
        output::note("the webhook's posts are not signed; set MEMSIEVE_WEBHOOK_SECRET");
    }
    Ok(memsieve_server::serve(guard, listener, options, || {
        output::note(format_args!("listening on http://{address}"))
    })?)
}

fn options(args: &Serve) -> Result<Options> {
    // These are not left to clap, which would print the URL and the secrets.
    let webhook = args.webhook.as_deref().map(str::parse).transpose();
    let webhook_secrets: Result<_, _> = args.webhook_secret.iter().map(|secret| secret.parse()).collect();
    Ok(Options {
        queue: args.queue.into(),
        max_held: args.max_held.try_into()?,
        webhook: webhook.map_err(|problem: &str| anyhow!(problem))?,
        webhook_secrets: webhook_secrets.map_err(|problem: &str| anyhow!(problem))?,
    })
}

pub fn token(command: Token) -> Result<()> {
    match command {
        Token::Create { name, role, scope, read_scope, max_origin, state } => {
            let is_bound = !scope.is_empty() || !read_scope.is_empty() || max_origin.is_some();
            ensure!(
                role == RoleName::Agent || !is_bound,
                "only an agent's token takes --scope, --read-scope and --max-origin"
            );
            let role = match role {
                RoleName::Agent => Role::Agent {
                    scopes: scope,
                    read_scopes: read_scope,
                    max_origin: max_origin.unwrap_or(Origin::User),
                },
                RoleName::Monitor => Role::Monitor,
                RoleName::Operator => Role::Operator,
            };
            let (token, secret) = setup::review(&state)?.create_token(&name, role)?;
            output::note(format_args!("made the token {}; its secret is shown only now", token.id));
            writeln!(io::stdout(), "{secret}")?;
        }
        Token::List(state) => setup::review(&state)?.tokens()?.iter().try_for_each(output::json_line)?,
        Token::Revoke { id, state } => setup::review(&state)?.revoke_token(&id)?,
    }
    Ok(())
}

//! Which scopes a token may name, and which origins it may claim.

use memsieve::operate::Role;
use memsieve::{Entry, Origin, Retrieval};

use super::call::Call;
use super::problem::{Answer, Problem};

impl Call {
    pub(super) fn may_name(&self, scope: Option<&str>) -> Answer<()> {
        match scope.unwrap_or_default() {
            scope if self.token.role.may_see(scope) => Ok(()),
            scope if self.token.role.may_read(scope) => {
                Err(Problem::forbidden(format!("this token may only read the scope `{scope}`")))
            }
            "" => Err(Problem::forbidden("this token must name one of its scopes")),
            scope => Err(Problem::forbidden(format!("this token may not name the scope `{scope}`"))),
        }
    }

    pub(super) fn may_observe(&self, entry: &Entry) -> Answer<()> {
        self.may_name(entry.scope.as_deref())?;
        self.may_join(entry.conversation_scope.as_deref())?;
        self.may_claim(entry.origin)
    }

    pub(super) fn may_write(&self, entry: &Entry) -> Answer<()> {
        self.may_observe(entry)?;
        // Another token may have observed the user's words, and a note that they back is sealed as the user's.
        let is_in_conversation = entry.conversation.as_ref().is_some_and(|name| !name.is_empty());
        if entry.origin == Origin::Agent && is_in_conversation && self.may_claim(Origin::User).is_err() {
            return Err(Problem::forbidden(
                "an agent's note in a conversation may be attributed to `user`, which this token may not claim",
            ));
        }
        Ok(())
    }

    pub(super) fn may_read(&self, Retrieval { query, scopes, passages, .. }: &Retrieval) -> Answer<()> {
        self.may_read_in(query.scope.as_deref())?;
        self.may_join(query.conversation_scope.as_deref())?;
        let is_in_conversation = query.conversation.as_ref().is_some_and(|name| !name.is_empty());
        if is_in_conversation && !self.owns(query.scope.as_deref()) {
            return Err(Problem::forbidden(
                "a read in a conversation is recorded, and this token may only read the query's scope; \
                 give the query a scope of the token's own, and name the other in `scopes`",
            ));
        }
        for scope in scopes {
            self.may_read_in(Some(scope))?;
        }
        // A passage's own `scope` is left to the guard, which drops one that the read may not see.
        for passage in passages {
            let conversation_scope = passage.conversation_scope.as_deref();
            if !conversation_scope.is_some_and(|scope| self.token.role.may_read(scope)) {
                self.may_join(conversation_scope)?;
            }
            self.may_claim(passage.origin)?;
        }
        Ok(())
    }

    /// Whether the token may change what the state has of this scope.
    pub(super) fn owns(&self, scope: Option<&str>) -> bool {
        self.token.role.may_see(scope.unwrap_or_default())
    }

    fn may_read_in(&self, scope: Option<&str>) -> Answer<()> {
        if self.token.role.may_read(scope.unwrap_or_default()) { Ok(()) } else { self.may_name(scope) }
    }

    pub(super) fn may_act(&self, tool_call: &memsieve::Call) -> Answer<()> {
        self.may_name(tool_call.scope.as_deref())?;
        self.may_join(tool_call.conversation_scope.as_deref())
    }

    /// Only a token that can speak for users can pass on their answers.
    pub(super) fn may_answer_in(&self, scope: Option<&str>) -> Answer<()> {
        self.may_claim(Origin::User)?;
        self.may_name(scope)
    }

    pub(super) fn may_see_conversation_of(&self, entry: &Entry) -> bool {
        self.may_join(entry.conversation_scope.as_deref()).is_ok()
    }

    /// Without this, one tenant could taint another's conversation, or read it through attributions.
    fn may_join(&self, conversation_scope: Option<&str>) -> Answer<()> {
        match conversation_scope {
            Some(scope) if !self.token.role.may_see(scope) => {
                Err(Problem::forbidden(format!("this token may not name the `conversation_scope` {scope:?}")))
            }
            _ => Ok(()),
        }
    }

    fn may_claim(&self, origin: Origin) -> Answer<()> {
        match self.token.role {
            Role::Agent { max_origin, .. } if origin > max_origin => {
                Err(Problem::forbidden(format!("this token may claim no origin above `{max_origin}`")))
            }
            _ => Ok(()),
        }
    }
}

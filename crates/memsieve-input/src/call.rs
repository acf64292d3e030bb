//! A record as a tool call.

use memsieve::Call;

use super::{BadLine, Record};

impl Record {
    /// The record as a tool call.
    pub fn into_call(self) -> Result<Call, BadLine> {
        let tool: Option<String> = self.typed("tool", "a string")?;
        let tool = tool.filter(|name| !name.is_empty());
        let tool = tool.ok_or_else(|| BadLine::new(self.line, "there is no `tool`"))?;
        let arguments = self.value("arguments")?;
        // A call whose arguments have another name would pass unseen.
        if arguments.is_null() {
            return Err(BadLine::new(self.line, "there is no `arguments`; give `{}` for a call with none"));
        }
        let mut call = Call::new(tool, arguments);
        call.id = self.label("id")?;
        call.scope = self.label("scope")?;
        call.conversation = self.label("conversation")?;
        call.conversation_scope = self.conversation_scope()?;
        call.deletes = self.stored_memory("deletes")?;
        Ok(call)
    }
}

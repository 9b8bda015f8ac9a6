---@meta

---The part of ngx.shared.DICT that the pure modules use. Each call is atomic; sequences are not.
---@class fairkeel.Dict
---@field get fun(self, key: string): any
---@field safe_set fun(self, key: string, value: any, ttl?: number): boolean?, string?
---@field safe_add fun(self, key: string, value: any, ttl?: number): boolean?, string?
---@field replace fun(self, key: string, value: any): boolean?, string?
---@field incr fun(self, key: string, by: number): number?, string?
---@field expire fun(self, key: string, ttl: number): boolean?, string?
---@field delete fun(self, key: string)
---@field get_keys fun(self, most: integer): string[]
---@field flush_expired fun(self): integer
---@field capacity fun(self): integer
---@field free_space fun(self): integer

---@alias fairkeel.Clock fun(): number Seconds that never run backwards, the same in every worker.
---@alias fairkeel.Random fun(most: integer): integer A whole number from 1 to `most`.
---@alias fairkeel.Hash fun(text: string): string MD5, in hexadecimal.

-- The rules of admission, written plainly: two lists, and every number counted afresh.
-- A request has `level`, `backend`, `flow` (a list of keys), `width` and `order`.
local Model = {}
Model.__index = Model

function Model.new(levels, limits)
    return setmetatable({ levels = levels, limits = limits, running = {}, waiting = {} }, Model)
end

function Model.drop(list, request)
    for i, other in ipairs(list) do
        if other == request then
            return table.remove(list, i)
        end
    end
end

local function shares_path(a, b, depth)
    for i = 1, depth do
        if a.flow[i] ~= b.flow[i] then
            return false
        end
    end
    return a.level == b.level
end

local function same_flow(a, b)
    return shares_path(a, b, #a.flow)
end

function Model:held(field, value)
    local seats = 0
    for _, request in ipairs(self.running) do
        seats = seats + (request[field] == value and not request.is_unseated and request.width or 0)
    end
    return seats
end

function Model:room_of(request)
    return self.limits.rooms[request.backend] or {}
end

function Model:width_of(request)
    local width = math.min(
        request.width,
        self.limits.levels[request.level].widest,
        self.levels[request.level].flow_seats or math.huge,
        self:room_of(request).seats or math.huge
    )
    return math.max(1, width)
end

function Model:fits_flow(request, width)
    local most, seats = self.levels[request.level].flow_seats, width
    for _, other in ipairs(most and self.running or {}) do
        seats = seats + (same_flow(request, other) and not other.is_unseated and other.width or 0)
    end
    return not most or seats <= most
end

function Model:fits_room(request, width)
    local room, requests = self:room_of(request), 1
    for _, other in ipairs(self.running) do
        requests = requests + (other.backend == request.backend and 1 or 0)
    end
    return requests <= (room.requests or math.huge)
        and (
            self.levels[request.level].exempt
            or self:held("backend", request.backend) + width <= (room.seats or math.huge)
        )
end

function Model:fits_level(request, width)
    local own, after = self.limits.levels[request.level], self:held("level", request.level) + width
    local limited, left = width, self.limits.seats
    for name, level in pairs(self.levels) do
        local held = self:held("level", name)
        limited = limited + (level.exempt and 0 or held)
        if name ~= request.level then
            left = left - math.max(held, self.limits.levels[name].reserved)
        end
    end
    return self.levels[request.level].exempt
        or limited <= self.limits.seats
            and after <= own.most
            and (after <= own.reserved or after <= left)
end

function Model:allows(request)
    local width = self:width_of(request)
    return self:fits_level(request, width)
        and self:fits_flow(request, width)
        and self:fits_room(request, width)
end

-- The seats that others hold may be waited for; those that they reserve may not.
function Model:could_gather(request)
    local own, width, left = self.limits.levels[request.level], self:width_of(request), 0
    for name, limits in pairs(self.limits.levels) do
        left = left - (name ~= request.level and limits.reserved or 0)
    end
    return self.levels[request.level].exempt
        or self:held("level", request.level) + width <= own.most
            and width <= math.max(own.reserved, self.limits.seats + left)
end

function Model:rank(request)
    local level, nominal = self.levels[request.level], self.limits.levels[request.level].nominal
    local held = self:held("level", request.level)
    return {
        level.exempt and 0 or 1,
        not level.exempt and held >= nominal and 1 or 0,
        not level.exempt and held + self:width_of(request) > nominal and 1 or 0,
        level.priority,
        held / math.max(nominal, 1),
        request.order,
    }
end

function Model:precedes(a, b)
    local x, y = self:rank(a), self:rank(b)
    for i = 1, #x do
        if x[i] ~= y[i] then
            return x[i] < y[i]
        end
    end
    return false
end

-- Which of these, one from each level, must run now.
function Model:choose(nominees)
    local line = {}
    for _, request in pairs(nominees) do
        line[#line + 1] = self:could_gather(request) and request or nil
    end
    table.sort(line, function(a, b)
        return self:precedes(a, b)
    end)
    for place, request in ipairs(line) do
        local after = self:held("level", request.level) + self:width_of(request)
        local is_reserved = after <= self.limits.levels[request.level].reserved
        if (place == 1 or is_reserved) and self:allows(request) then
            return request
        end
    end
end

-- The waiters of its flow that came before it.
function Model:elders(request)
    local elders = {}
    for _, other in ipairs(self.waiting) do
        elders[#elders + 1] = other.order < request.order and same_flow(request, other) and other
            or nil
    end
    return elders
end

-- A flow's own limit is judged by the width that was asked for.
function Model:is_flow_full(request)
    local most = self.levels[request.level].flow_seats or math.huge
    return not self:fits_flow(request, math.min(request.width, most))
end

-- A backend's free seats may be kept for a wide waiter of a level that goes first.
function Model:lacks_room(request)
    local kept = 0
    for _, other in ipairs(self:room_of(request).seats and self.waiting or {}) do
        local width = other.backend == request.backend and self:width_of(other) or 0
        if width > 1 and other.level ~= request.level and self:precedes(other, request) then
            kept = math.max(kept, width)
        end
    end
    return not self:fits_room(request, self:width_of(request) + kept)
end

-- Whether anything but a lack of the policy's seats could keep it waiting.
function Model:has_excuse(request)
    if self:is_flow_full(request) or self:lacks_room(request) then
        return true
    end
    for _, elder in ipairs(self:elders(request)) do
        if elder.backend == request.backend or self:is_flow_full(elder) then
            return true
        end
    end
    -- It may be the turn of another, which needs more of the backend's seats.
    for _, other in ipairs(self:room_of(request).seats and self.waiting or {}) do
        local is_rival = other.level == request.level and other.backend == request.backend
        if is_rival and self:lacks_room(other) then
            return true
        end
    end
    return false
end

function Model:waiting_beside(request, depth)
    local count = 0
    for _, other in ipairs(self.waiting) do
        count = count + (shares_path(request, other, depth) and 1 or 0)
    end
    return count
end

-- Whether it is the newest of a flow that is the longest at every depth, and whether any sibling
-- on the way is as long.
function Model:is_last_of_longest(request)
    local has_equal = false
    for depth = 1, #request.flow do
        local own = self:waiting_beside(request, depth)
        for _, other in ipairs(self.waiting) do
            if
                shares_path(request, other, depth - 1) and not shares_path(request, other, depth)
            then
                local theirs = self:waiting_beside(other, depth)
                if theirs > own then
                    return false
                end
                has_equal = has_equal or theirs == own
            end
        end
    end
    return #self:elders(request) + 1 == self:waiting_beside(request, #request.flow), has_equal
end

return Model
